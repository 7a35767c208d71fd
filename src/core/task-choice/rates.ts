import { groupBy } from "../../lib/collections";
import { sum } from "../../lib/stats/basic";
import type { OpenRun } from "../rollouts/open-run";
import { ENV } from "../rollouts/row";
import { type Attempts, gatherAttempts, reaches } from "./attempts";
import type { History, RateOptions } from "./options";
import type { Counts, CountsByModel } from "./rule";
import type { StepMean } from "./views";

/** Each task's counts by model, from the rollouts of any runs. */
export interface TaskRates {
  runs: OpenRun[];
  attempts: Attempts;
  models: string[];
  /** In the order of their first attempts. */
  tasks: RatedTask[];
  /** Validation tasks that were never trained on. They have no counts, and are never kept. */
  heldOut: RatedTask[];
  /** How many of `tasks` are also validation tasks. */
  alsoValidated: number;
  /** The lowest and the highest value of any attempt. Null if none was graded. */
  range: { low: number; high: number } | null;
  /** Every value is 0 or 1, so a mean is a pass rate. */
  isPassRate: boolean;
  /** Every value is 1 or at most 0. With graded scores nothing says which rollouts solved a task, so none has a history. */
  hasHistories: boolean;
  /** Whether any rate mixes attempts from several steps. */
  spansSteps: boolean;
}

export interface RatedTask {
  /** The task's index from `matchTasks`. */
  number: number;
  /** A representative attempt. A graded one is preferred, since a failed one may lack its prompt. */
  run: OpenRun;
  row: number;
  counts: CountsByModel;
  /** Covers all selected steps, regardless of `last`. */
  history: History | null;
  /** The mean at the first and the last step with a graded attempt. Null without two such steps of one model. */
  trend: [StepMean, StepMean] | null;
}

export function rateTasks(runs: OpenRun[], options: RateOptions): TaskRates {
  const attempts = gatherAttempts(runs, options);
  const { values, steps, modelNames, validation, isTrained } = attempts;
  const isHeldOut = (task: number): boolean => validation.has(task) && isTrained[task] === 0;
  const tasks: (RatedTask & { first: number })[] = [];
  const hasHistories = values.every((value) => !(value > 0) || Math.abs(value - 1) <= 1e-7);
  let spansSteps = false;
  for (let number = 0; number < attempts.taskCount; number++) {
    const own = [...attempts.byTask.of(number)];
    const [first] = own;
    if (first === undefined || isHeldOut(number)) continue;
    const graded = own.filter((at) => !Number.isNaN(values[at]));
    const shown = graded[0] ?? first;
    const run = runs[attempts.runs[shown] as number] as OpenRun;
    const row = attempts.rows[shown] as number;
    // Attempts that crashed before loading a task are filed under a task with no subject.
    if (graded.length === 0 && run.table.taskOf(row).identity?.subject === "") continue;
    const counted = countedAttempts(attempts, number, options.last);
    for (const places of counted.values())
      spansSteps ||= places.some((at) => !Object.is(steps[at], steps[places[0] as number]));
    const counts = Array.from(
      counted,
      ([model, places]) => [modelNames[model] ?? "", countsAt(values, places)] as const,
    );
    tasks.push({
      number,
      first,
      run,
      row,
      counts: Object.fromEntries(counts),
      ...historyOf(attempts, graded),
      ...(!hasHistories && { history: null }),
    });
  }
  const heldOut = Array.from(validation, ([number, { run, row }]) => ({
    number,
    run: runs[run] as OpenRun,
    row,
    counts: {},
    history: null,
    trend: null,
  }));
  return {
    runs,
    attempts,
    models: modelNames,
    tasks: tasks.sort((one, other) => one.first - other.first),
    heldOut: heldOut.filter(({ number }) => isHeldOut(number)),
    alsoValidated: tasks.filter(({ number }) => validation.has(number)).length,
    range: rangeOf(values),
    isPassRate: values.every((value) => value === 0 || value === 1 || Number.isNaN(value)),
    hasHistories,
    spansSteps,
  };
}

/** The indexes in `attempts` that count towards a task's rate, by model. */
export function countedAttempts(
  { byTask, models, steps, values }: Attempts,
  task: number,
  last: number | undefined,
): Map<number, number[]> {
  const byModel = groupBy(byTask.of(task), (at) => models[at] as number);
  if (last === undefined) return byModel;
  for (const [model, places] of byModel) {
    // A step at which every attempt failed to run says nothing about the task, so it does not count towards `last`.
    const tried = new Set(places.flatMap((at) => (Number.isNaN(values[at]) ? [] : (steps[at] as number))));
    tried.delete(NaN);
    const from = [...tried].sort((one, other) => one - other).at(-last) ?? -Infinity;
    byModel.set(
      model,
      places.filter((at) => !((steps[at] as number) < from)),
    );
  }
  return byModel;
}

export function countHistories({ tasks }: TaskRates): Record<History, number> {
  const counts = { "never-solved": 0, "always-solved": 0, regressed: 0 };
  for (const { history } of tasks) if (history) counts[history]++;
  return counts;
}

/** The task's id and label, as in `show` and queries. */
export function describeTask({ run: { table }, row }: RatedTask): {
  id: string;
  label: string;
  env: string | null;
} {
  return { id: table.word("task", row), label: table.word("label", row), env: table.word(ENV, row) || null };
}

function countsAt(values: Float64Array, places: number[]): Counts {
  const graded = places.map((at) => values[at] as number).filter((value) => !Number.isNaN(value));
  return { successes: sum(graded), graded: graded.length, missing: places.length - graded.length };
}

/** An attempt solves its task with a value of 1. */
function historyOf(
  { values, steps, models }: Attempts,
  graded: number[],
): Pick<RatedTask, "history" | "trend"> {
  const solves = (at: number): boolean => reaches(values[at] as number, 1);
  let trend: RatedTask["trend"] = null;
  const stepped = graded.filter((at) => !Number.isNaN(steps[at]));
  for (const places of groupBy(stepped, (at) => models[at]).values()) {
    const byStep = [...groupBy(places, (at) => steps[at] as number)].sort(([one], [other]) => one - other);
    const first = byStep[0];
    const last = byStep.at(-1);
    if (!first || !last || first === last) continue;
    const meanOf = ([step, own]: typeof first): StepMean => ({
      step,
      mean: countsAt(values, own).successes / own.length,
    });
    trend = [meanOf(first), meanOf(last)];
    if (places.some(solves) && !last[1].some(solves)) return { history: "regressed", trend };
  }
  if (graded.length === 0) return { history: null, trend };
  return {
    history: graded.every(solves) ? "always-solved" : graded.some(solves) ? null : "never-solved",
    trend,
  };
}

function rangeOf(values: Float64Array): TaskRates["range"] {
  let low = Infinity;
  let high = -Infinity;
  for (const value of values) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return low <= high ? { low, high } : null;
}
