import { lowerBoundOfMean } from "../../lib/stats/mean-bound";
import { standardDeviation } from "../../lib/stats/clustered";
import { areCopies, gapsOf } from "../sources/open-runs";
import { measure, POWER_Z_SUM } from "./measure";
import { measuresOf, type PairedRuns, type Side, type TaskGroup } from "./paired-runs";
import { countUnmeasured, countUnscored } from "./unscored";
import type { GateCheck, GateOutcome, GateResult, Shortfall, Unscored } from "./views";
import { describeRollouts, MIN_PAIRED_PERCENT, MIN_TASKS } from "./wording";

/** Decides whether a candidate, the first of two paired runs, may replace its baseline. */

/** Most severe first. */
const OUTCOMES: GateOutcome[] = ["too_few_tasks", "worse", "past_limit", "too_noisy", "pass"];

export interface GatedValues {
  name: string;
  /** An attempt's value is in its first row. */
  candidate: Float64Array;
  baseline: Float64Array;
  /** If true and all values are within [0, 1], assume that the whole range is possible, whatever was observed. */
  mayBeShare: boolean;
  isScore?: true;
}

export interface Tolerance {
  /** Which direction counts as worse. */
  kind: "max_drop" | "max_rise";
  margin: number;
}

export function gateScore(paired: PairedRuns, margin: number): GateResult {
  return resultOf(checkChange(paired, scoresOf(paired), { kind: "max_drop", margin }));
}

export function scoresOf({ sides: [candidate, baseline] }: PairedRuns): GatedValues {
  const [headline] = measuresOf(candidate.run);
  return {
    name: "score",
    candidate: headline.valuesOf(candidate.run.table),
    baseline: headline.valuesOf(baseline.run.table),
    mayBeShare: true,
    isScore: true,
  };
}

function resultOf(checks: GateCheck[]): GateResult {
  return { outcome: mostSevere(checks.map(({ outcome }) => outcome)), checks };
}

export function mostSevere(outcomes: GateOutcome[]): GateOutcome {
  return OUTCOMES.find((outcome) => outcomes.includes(outcome)) ?? "too_few_tasks";
}

/**
 * One check per baseline environment. All must pass (an intersection-union test), so no multiplicity correction is
 * needed.
 */
export function checkChange(paired: PairedRuns, values: GatedValues, tolerance: Tolerance): GateCheck[] {
  const [candidate, baseline] = paired.sides;
  const isSameRun =
    describeRollouts(candidate.chosen) === describeRollouts(baseline.chosen) &&
    areCopies(candidate.run, baseline.run);
  const checks = baselineGroups(paired).map((group): GateCheck => {
    const baselineOf = (task: number): number => baseline.scores.meanOf(task, values.baseline);
    const candidateOf = (task: number): number => candidate.scores.meanOf(task, values.candidate);
    const tasks = group.shared.filter((task) => !Number.isNaN(candidateOf(task) - baselineOf(task)));
    const isUnchanged = isSameRun && tasks.every((task) => candidateOf(task) === baselineOf(task));
    const check = judgeChange(
      {
        name: values.name,
        candidate: tasks.map(candidateOf),
        baseline: tasks.map(baselineOf),
        baselineTasks: (group.own[1] ?? []).filter((task) => !Number.isNaN(baselineOf(task))).length,
        range: isUnchanged ? 0 : rangeOf(paired, group, values),
      },
      tolerance,
    );
    const shortfall = shortfallOf(candidate, baseline, group.env, values);
    return {
      ...check,
      env: group.env,
      ...(shortfall && { outcome: "too_few_tasks", shortfall, tasksToSettle: null }),
    };
  });
  return withoutUnrecorded(checks);
}

/** The run that defines the required tasks must have finished: the baseline, or the candidate if there is none. */
export function shortfallOf(
  candidate: Side,
  baseline: Side | null,
  env: string | null,
  values: GatedValues,
): Shortfall | null {
  const runs = baseline ? [candidate.run, baseline.run] : [candidate.run];
  if (gapsOf(runs).some(({ isCutShort }) => isCutShort)) return { kind: "cut-short" };
  const unreadable = runs
    .flatMap(({ reader }) => reader.gaps())
    .find(({ skippedShare = 0 }) => 100 * skippedShare > 100 - MIN_PAIRED_PERCENT + 1e-9);
  if (unreadable) return { kind: "unreadable", message: unreadable.message };
  const unfinished = gapsOf([(baseline ?? candidate).run]).find(({ isUnfinished }) => isUnfinished);
  if (unfinished) return { kind: "unfinished", message: unfinished.message, isBaseline: baseline !== null };
  // Crashes are seldom random, so the rollouts that survive can hide a loss even if every task still pairs.
  const countMissing = (side: Side, column: Float64Array): Unscored =>
    values.isScore ? countUnscored(side, env) : countUnmeasured(side, env, column, baseline !== null);
  const own = countMissing(candidate, values.candidate);
  const other = baseline && countMissing(baseline, values.baseline);
  const scoredShare = (unscored: Unscored | null): number =>
    unscored?.count ? 1 - unscored.count / unscored.total : 1;
  return 100 * scoredShare(own) < MIN_PAIRED_PERCENT * scoredShare(other) - 1e-9
    ? { kind: "unscored", candidate: own, baseline: other }
    : null;
}

/** Never returns an empty list, since a gate with no checks would pass. */
export function baselineGroups({ groups }: PairedRuns): TaskGroup[] {
  const own = groups.filter((group) => group.own[1]?.length);
  return own.length > 0 ? own : [{ env: null, shared: [], own: [] }];
}

/**
 * Environments have different reward parts, so a limit applies only to those that record its metric, unless none does.
 */
export function withoutUnrecorded(checks: GateCheck[]): GateCheck[] {
  const recorded = checks.filter(({ baselineTasks }) => baselineTasks > 0);
  return recorded.length > 0 ? recorded : checks;
}

export interface TaskMeans {
  name: string;
  candidate: number[];
  baseline: number[];
  /** The number of baseline tasks, paired or not. */
  baselineTasks: number;
  /** The largest possible change in one task. 0 when a run is compared with its own copy. */
  range: number;
}

/**
 * A non-inferiority test. Passes only if both the 95% interval and a bound that allows for rare, large losses rule out
 * a change as large as the margin. With 20 tasks, the interval alone would pass a candidate that fails 5% of all tasks
 * one time in three.
 */
export function judgeChange(means: TaskMeans, { kind, margin }: Tolerance): GateCheck {
  const { name, candidate, baseline, baselineTasks, range } = means;
  const sign = kind === "max_drop" ? 1 : -1;
  const gains = candidate.map((value, at) => sign * (value - (baseline[at] as number)));
  const pairedTasks = gains.length;
  const measured = pairedTasks === 0 ? null : measure(name, candidate, baseline);
  const check = { name, kind, limit: margin, env: null, pairedTasks, baselineTasks, shortfall: null };
  const figures = {
    candidate: measured?.first ?? null,
    baseline: measured?.second ?? null,
    interval: measured?.interval ?? null,
  };
  if (!measured?.interval || pairedTasks < MIN_TASKS || !coversBaseline(pairedTasks, baselineTasks))
    return { ...check, ...figures, outcome: "too_few_tasks", worstCase: null, tasksToSettle: null };

  const ends = measured.interval.map((end) => sign * end);
  const leastGain = Math.min(lowerBoundOfMean(gains, -range), ...ends);
  const gain = sign * measured.difference;
  const passes = leastGain > -margin || range === 0;
  const outcome = passes ? "pass" : measured.isSettled && gain < 0 ? "worse" : "too_noisy";
  const room = gain + margin;
  // A power calculation plus the rule of three: seeing no loss in n tasks only rules out a loss rate above 3 / n.
  const needed = ((POWER_Z_SUM * standardDeviation(gains)) / room) ** 2 + (3 * range) / room;
  return {
    ...check,
    ...figures,
    outcome,
    worstCase: sign * leastGain,
    tasksToSettle:
      outcome === "too_noisy" && room > 1e-9
        ? Number(Math.max(needed, 1.2 * pairedTasks).toPrecision(2))
        : null,
  };
}

export function coversBaseline(pairedTasks: number, baselineTasks: number): boolean {
  return pairedTasks > 0 && 100 * pairedTasks >= MIN_PAIRED_PERCENT * baselineTasks;
}

/** The range of both runs' values in this environment, extended to include zero. */
function rangeOf({ sides }: PairedRuns, { own }: TaskGroup, values: GatedValues): number {
  let low = 0;
  let high = 0;
  for (const [at, column] of [values.candidate, values.baseline].entries())
    for (const task of own[at] ?? [])
      for (const row of sides[at]?.scores.rowsOf(task) ?? []) {
        const value = column[row] as number;
        if (value < low) low = value;
        if (value > high) high = value;
      }
  return low === high || (values.mayBeShare && low === 0 && high < 1) ? 1 : high - low;
}
