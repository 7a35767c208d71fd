import { mean, sum } from "../../lib/stats/basic";
import { candidatesOf } from "../analysis/compared-rows";
import {
  baselineGroups,
  checkChange,
  coversBaseline,
  type GatedValues,
  scoresOf,
  shortfallOf,
  withoutUnrecorded,
} from "../analysis/gate";
import {
  assertComparable,
  describeGroups,
  groupByEnvironment,
  measuresOf,
  type PairedRuns,
  pairRuns,
  type Side,
  sideOf,
} from "../analysis/paired-runs";
import { isTaskless } from "../analysis/unscored";
import type { GateCheck } from "../analysis/views";
import { checkQuery } from "../query/caveats";
import { parseQuery } from "../query/query";
import type { OpenRun } from "../rollouts/open-run";
import { allAttempts, type MatchedTasks, matchTasks } from "../rollouts/task-identity";
import { gapsOf } from "../sources/open-runs";
import { type Gate, type Limit, LIMIT_KINDS } from "./file";
import { limitValues, recordedValues } from "./limit-values";

/** Checks the limits of one gate, on its opened runs. */
export class GateChecker {
  readonly notes = new Set<string>();
  private readonly runs: OpenRun[];
  private readonly matched: MatchedTasks;

  constructor(
    private readonly split: Gate["split"],
    candidate: OpenRun,
    baseline: OpenRun | null,
  ) {
    this.runs = baseline ? [candidate, baseline] : [candidate];
    assertComparable(this.runs);
    this.matched = matchTasks(this.runs.map(allAttempts));
  }

  async check(limit: Limit, signal: AbortSignal): Promise<GateCheck[]> {
    const isScore = limit.metric === "score";
    const paired = this.pair(isScore);
    const [candidateSide, baselineSide] = paired.sides;
    const gaps = gapsOf(this.runs).map(({ message }) => message);
    const hints = limit.query === undefined ? [] : checkQuery(this.runs, parseQuery(limit.query));
    for (const note of [...gaps, ...paired.notes, ...hints.map(({ message }) => message)])
      this.notes.add(note);
    let values = scoresOf(paired);
    if (!isScore) {
      const candidate = await limitValues(limit, candidateSide, signal);
      const needsBaseline = (limit.max_drop ?? limit.max_rise) !== undefined;
      values = {
        name: limit.metric ?? `the fraction that matches ${limit.query ?? ""}`,
        candidate,
        baseline:
          baselineSide === candidateSide
            ? candidate
            : needsBaseline
              ? await limitValues(limit, baselineSide, signal)
              : recordedValues(limit, baselineSide),
        mayBeShare: limit.query !== undefined,
      };
    }
    return LIMIT_KINDS.flatMap((kind) => {
      const size = limit[kind];
      if (size === undefined) return [];
      return kind === "min" || kind === "max"
        ? checkLevel(paired, values, kind, size)
        : checkChange(paired, values, { kind, margin: size });
    });
  }

  /** A crashed attempt has no score, but it counts towards any other limit, such as one on crashes. */
  private pair(isScore: boolean): PairedRuns {
    const { runs, matched, split } = this;
    if (runs.length > 1) return pairRuns(runs, { split, matched, keepsUnscored: !isScore });
    const [run] = runs as [OpenRun];
    const scores = isScore ? measuresOf(run)[0].valuesOf(run.table) : new Float64Array(run.table.size);
    const { keys, numbers } = matched;
    const side = sideOf(run, candidatesOf(run, scores, split)[0], numbers[0] as Uint32Array, keys);
    const groups = groupByEnvironment([side.scores, side.scores], side.scores.tasks, keys);
    return {
      sides: [side, side],
      keys,
      groups,
      notes: describeGroups([side], []).filter((note) => note !== false),
    };
  }
}

/**
 * Tests the observed mean with no interval, so that `"max": 0` can pass. The baseline only defines the required tasks:
 * those on which it has a value, or all of its tasks if it has none.
 */
function checkLevel(
  paired: PairedRuns,
  values: GatedValues,
  kind: "min" | "max",
  limit: number,
): GateCheck[] {
  const [side, other] = paired.sides;
  const baseline = other === side ? null : other;
  const checks = baselineGroups(paired).map(({ env, shared, own }): GateCheck => {
    const hasValue = (task: number): boolean => !Number.isNaN(side.scores.meanOf(task, values.candidate));
    const isRequired = (task: number): boolean => !Number.isNaN(other.scores.meanOf(task, values.baseline));
    const measured = (own[0] ?? []).filter(hasValue);
    const candidate = meanOverTasks(side, measured, values.candidate);
    const required = (own[1] ?? []).filter(isRequired).length;
    const baselineTasks = required || (own[1]?.length ?? 0);
    const covered = required > 0 ? shared.filter((task) => isRequired(task) && hasValue(task)) : shared;
    const isCovered = coversBaseline(covered.length, baselineTasks);
    // With no baseline, an environment that was never scored has no check of its own.
    const shortfall =
      shortfallOf(side, baseline, env, values) ?? (baseline ? null : shortfallOf(side, null, null, values));
    const level = Number(candidate?.toPrecision(12));
    const holds = kind === "min" ? level >= limit : level <= limit;
    return {
      name: values.name,
      kind,
      limit,
      env,
      outcome:
        shortfall || !isCovered || candidate === null ? "too_few_tasks" : holds ? "pass" : "past_limit",
      candidate,
      baseline: null,
      interval: null,
      worstCase: null,
      pairedTasks: isCovered ? measured.length : covered.length,
      baselineTasks: isCovered && candidate === null ? 0 : baselineTasks,
      shortfall,
      tasksToSettle: null,
    };
  });
  return withoutUnrecorded(checks);
}

/** Every task has the same weight, except that attempts with no task count as the number of tasks they would fill. */
function meanOverTasks({ run, scores }: Side, tasks: number[], values: Float64Array): number | null {
  if (tasks.length === 0) return null;
  const isReal = (task: number): boolean => !isTaskless(run, scores.firstRowOf(task));
  const usualSize = mean(tasks.filter(isReal).map((task) => scores.countOf(task))) ?? 1;
  const weightOf = (task: number): number => (isReal(task) ? 1 : scores.countOf(task) / usualSize);
  return sum(tasks.map((task) => weightOf(task) * scores.meanOf(task, values))) / sum(tasks.map(weightOf));
}
