import { UserError } from "../../lib/errors";
import { sum } from "../../lib/stats/basic";
import type { Split } from "../rollouts/log-hints";
import { runName } from "../rollouts/names";
import type { OpenRun } from "../rollouts/open-run";
import type { Measured } from "../rollouts/source-analysis";
import { compareByField } from "./compare-by";
import { describeFailures } from "./failures";
import { gateScore } from "./gate";
import { measure, measureCorrected } from "./measure";
import { metricsOf } from "./metrics";
import { measuresOf, type PairedRuns, pairRuns, type TaskGroup, tasksByBenchmark } from "./paired-runs";
import type { TaskScores } from "./task-scores";
import type { Comparison, PairedTask, Pairing } from "./views";
import { pairingsOf } from "./wording";

export interface CompareOptions {
  split?: Split;
  /** If set, gates the first run against the second: a drop of this size must be ruled out. */
  margin?: number;
  /** Also compares within each value of this field. */
  by?: string;
}

/**
 * Compares the first two runs task by task. Further runs are only pooled, and only if their source treats them as
 * repeats.
 */
export async function compareRuns(
  runs: OpenRun[],
  { split, margin, by }: CompareOptions,
  signal: AbortSignal,
): Promise<Comparison> {
  const paired = pairRuns(runs, { split });
  const comparison = comparisonOf(paired);
  const [first, second] = paired.sides;
  const groups = paired.groups.filter(({ shared }) => shared.length > 0);
  const pairings = pairingsOf(comparison);
  const breakdowns = by === undefined ? [] : compareByField([first, second], groups, by);
  for (const [at, pairing] of pairings.entries()) if (breakdowns[at]) pairing.byField = breakdowns[at];
  const { metrics, notes } = await metricsOf([first, second], groups, signal);
  for (const metric of metrics) {
    const firsts = metric.valuesOf(first.run);
    const seconds = metric.valuesOf(second.run);
    for (const [at, { shared }] of groups.entries()) {
      const measured = measureCorrected(
        1,
        metric.name,
        shared.map((task) => first.scores.meanOf(task, firsts)),
        shared.map((task) => second.scores.meanOf(task, seconds)),
      );
      if (measured && metric.isWorthShowing([measured])) pairings[at]?.metrics.push(measured);
    }
  }
  const failed = describeFailures([first, second].map((side) => ({ ...side, name: runName(side.run.card) })));
  return {
    ...comparison,
    gate: margin === undefined ? null : gateScore(paired, margin),
    notes: [...failed.notes, ...comparison.notes, ...notes],
    failures: failed.failures,
  };
}

/** Compares scores only, without metrics, so it reads no rollout text. */
export function compareScores(runs: OpenRun[], { split }: Pick<CompareOptions, "split"> = {}): Comparison {
  return comparisonOf(pairRuns(runs, { split }));
}

function comparisonOf({ sides, keys, groups, notes }: PairedRuns): Comparison {
  const [first, second] = sides;
  const runs = sides.map(({ run }) => run);
  const { analysis } = first.run.reader;
  const pairedTasks = sum(groups.map(({ shared }) => shared.length));
  const taskMeans = (one: Measured): Map<string, number>[] =>
    sides.map(({ run, scores }) => {
      const values = one.valuesOf(run.table);
      return new Map(scores.tasks.map((task) => [keys[task] ?? "", scores.meanOf(task, values)]));
    });
  const pooled = pairedTasks > 0 ? (analysis?.pool(runs, taskMeans) ?? null) : null;
  if (runs.length > 2 && !pooled)
    throw new UserError(
      `${analysis ? `More than two runs can be compared only if ${analysis.poolingRule}.` : `Pass two runs to compare, not ${runs.length}.`} To rank them all, add --baseline RUN.`,
    );
  const pairings = groups
    .filter(({ shared }) => shared.length > 0)
    .map((group) => pairingOf(first.scores, second.scores, group, measuresOf(first.run)));
  const [only, another] = pairings;
  return {
    names: runs.map(({ card }) => runName(card)),
    compared: [first, second].map(({ chosen: { split, steps } }) => ({
      split,
      steps,
    })) as Comparison["compared"],
    ...(only && !another ? only : { env: null, measures: [], metrics: [], tasks: [], benchmarks: [] }),
    pairedTasks,
    unpaired: [first.scores.tasks.length - pairedTasks, second.scores.tasks.length - pairedTasks],
    environments: another ? pairings : [],
    pooled,
    gate: null,
    notes,
    failures: [],
  };
}

function pairingOf(
  first: TaskScores,
  second: TaskScores,
  { env, shared, own }: TaskGroup,
  measured: [Measured, ...Measured[]],
): Pairing {
  const [headline] = measured;
  return {
    env,
    pairedTasks: shared.length,
    unpaired: own.map(({ length }) => length - shared.length) as [number, number],
    measures: measured.map((one) =>
      measure(one.name, first.meansOf(shared, one), second.meansOf(shared, one)),
    ),
    metrics: [],
    tasks: shared
      .map(taskPairer(first, second, headline))
      .sort((one, other) => one.first - one.second - (other.first - other.second)),
    benchmarks: tasksByBenchmark(first, shared)
      .map(([name, tasks]) => measure(name, first.meansOf(tasks, headline), second.meansOf(tasks, headline)))
      .sort((one, other) => one.difference - other.difference),
  };
}

/** Returns a function that finds a task's mean on both sides, and the attempts that best show the difference. */
export function taskPairer(
  first: TaskScores,
  second: TaskScores,
  headline: Measured,
): (task: number) => PairedTask {
  const firsts = headline.valuesOf(first.attempts.table);
  const seconds = headline.valuesOf(second.attempts.table);
  return (task) => {
    const one = first.meanOf(task, firsts);
    const other = second.meanOf(task, seconds);
    return {
      first: one,
      second: other,
      firstRow: first.extremeRowOf(task, firsts, one < other ? "worst" : "best"),
      secondRow: second.extremeRowOf(task, seconds, one < other ? "best" : "worst"),
    };
  };
}
