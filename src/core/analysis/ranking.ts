import { pacer } from "../../lib/pace";
import { mean } from "../../lib/stats/basic";
import type { Measured } from "../rollouts/source-analysis";
import { describeFailures } from "./failures";
import { gateScore } from "./gate";
import { measureCorrected } from "./measure";
import { metricsOf } from "./metrics";
import { allTasksOf, groupByEnvironment, measuresOf, type TaskGroup, tasksByBenchmark } from "./paired-runs";
import type { RankedRuns, RankedSide } from "./ranked-runs";
import { checkScoreNames } from "./score-names";
import type { GateResult, Measure, RankedRun, Ranking, Standings } from "./views";

/** With a `margin`, each run is also gated against the baseline. */
export async function rankRuns(lined: RankedRuns, signal: AbortSignal, margin?: number): Promise<Ranking> {
  const { sides, groups } = lined;
  const pace = pacer(signal);
  const [headline, ...sourceMeasures] = measuresOf(sides[0].run);
  const gates: (GateResult | null)[] = [];
  for (const [at, side] of sides.entries()) {
    await pace();
    gates.push(at === 0 || margin === undefined ? null : gateAgainstBaseline(lined, side, margin));
  }
  const ranked = groups.map((group) => rankGroup(sides, group, headline, gates));
  const { metrics, notes } = await metricsOf(sides, groups, signal);
  const columns = [
    ...sourceMeasures.map((own) => ({
      name: own.name,
      valuesOf: ({ table }: RankedSide["run"]) => own.valuesOf(table),
      isWorthShowing: () => true,
    })),
    ...metrics,
  ];
  for (const metric of columns) {
    await pace();
    // The steps of one run share its columns.
    const values = new Map(
      [...new Set(sides.map(({ run }) => run))].map((run) => [run, metric.valuesOf(run)]),
    );
    for (const [index, { shared }] of groups.entries()) {
      const means = sides.map(({ run, scores }) => {
        const own = values.get(run) as Float64Array;
        return shared.map((task) => scores.meanOf(task, own));
      });
      const measures = againstBaseline(metric.name, means);
      const known = measures.slice(1).filter((one) => one !== null);
      if (known.length === 0 || !metric.isWorthShowing(known)) continue;
      for (const [at, one] of measures.entries()) if (one) ranked[index]?.[at]?.metrics.push(one);
    }
  }
  const failed = describeFailures(sides);
  return {
    baseline: sides[0].name,
    comparisons: sides.length - 1,
    standings: groups.map((group, index) => standingsOf(group, ranked[index] ?? [])),
    notes: [...failed.notes, ...lined.notes, ...notes],
    failures: failed.failures,
  };
}

function againstBaseline(name: string, means: number[][]): (Measure | null)[] {
  return means.map((own) => measureCorrected(means.length - 1, name, own, means[0] ?? []));
}

/** In the order of the sides. */
function rankGroup(
  sides: RankedRuns["sides"],
  { shared, own }: TaskGroup,
  headline: Measured,
  gates: (GateResult | null)[],
): RankedRun[] {
  const meansOn = (tasks: number[]): number[][] => sides.map(({ scores }) => scores.meansOf(tasks, headline));
  const means = meansOn(shared);
  const averages = means.map((values) => mean(values) ?? NaN);
  const best = means[averages.indexOf(Math.max(...averages))] ?? [];
  const measures = againstBaseline(headline.name, means);
  const benchmarks = tasksByBenchmark(sides[0].scores, shared).map(([name, tasks]) =>
    againstBaseline(name, meansOn(tasks)),
  );
  return sides.map(({ run, name, path, chosen: { split, steps } }, at) => ({
    name,
    path,
    runPath: run.located.path,
    compared: { split, steps },
    isBaseline: at === 0,
    side: at,
    measure: measures[at] as Measure,
    // The true best is wrongly excluded only if one of the k - 1 other runs appears to beat it, so correct for k - 1
    // tests.
    isTiedWithBest: !measureCorrected(sides.length - 1, name, means[at] ?? [], best)?.isSettled,
    scoredTasks: own[at]?.length ?? 0,
    metrics: [],
    benchmarks: benchmarks.map((all) => all[at] as Measure),
    gate: gates[at] ?? null,
  }));
}

function standingsOf(group: TaskGroup, runs: RankedRun[]): Standings {
  const { env, shared } = group;
  return {
    env,
    pairedTasks: shared.length,
    unpairedTasks: allTasksOf(group).length - shared.length,
    runs: runs.toSorted((one, other) => other.measure.first - one.measure.first),
  };
}

/** Uses every task these two runs share, so that an incomplete third run cannot fail the gate. */
function gateAgainstBaseline({ sides, keys }: RankedRuns, side: RankedSide, margin: number): GateResult {
  const [baseline] = sides;
  const inBoth = side.scores.tasks.filter((task) => baseline.scores.has(task));
  const { comparable } = checkScoreNames(side.scores, baseline.scores, inBoth);
  const groups = groupByEnvironment([side.scores, baseline.scores], comparable, keys);
  return gateScore({ sides: [side, baseline], keys, groups, notes: [] }, margin);
}

export interface UnpairedTask {
  task: string;
  label: string;
  /** The names of the runs that have no score for it. */
  missingFrom: string[];
}

/** The tasks missing from at least one run, which are excluded for every run. */
export function* unpairedTasks({ sides }: RankedRuns, { shared, own }: TaskGroup): Generator<UnpairedTask> {
  const seen = new Set(shared);
  for (const [at, { run, scores }] of sides.entries())
    for (const task of own[at] ?? []) {
      if (seen.has(task)) continue;
      seen.add(task);
      const row = scores.firstRowOf(task);
      yield {
        task: run.table.word("task", row),
        label: run.table.word("label", row),
        missingFrom: sides.filter((side) => !side.scores.has(task)).map(({ name }) => name),
      };
    }
}
