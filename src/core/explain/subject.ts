import { UsageError, UserError } from "../../lib/errors";
import { plural } from "../../lib/text";
import { candidatesOf, choosePair } from "../analysis/compared-rows";
import type { LoggedScore } from "../link/logged-scores";
import { parseQuery } from "../query/query";
import { findRows, ROW_MATCHES } from "../query/search";
import { countWords, keepRows, rowsWhere } from "../rollouts/columns";
import { runName } from "../rollouts/names";
import type { OpenRun } from "../rollouts/open-run";
import { ENV, GROUP, SPLIT, STEP } from "../rollouts/row";
import type { StepRange } from "../rollouts/run";
import { isInRange, policyRows } from "../rollouts/steps";
import { allAttempts, matchTasks } from "../rollouts/task-identity";
import type { Explanation, SectionChoice } from "./model";
import { describeSteps } from "./wording";

/** Chooses the two sets of rollouts to compare. They always come from one split and one environment. */

export interface Side {
  name: string;
  run: OpenRun;
  /** In ascending order. */
  rows: Uint32Array;
  /** The task index of each row of the table. A task has the same index on every side. */
  tasks: Uint32Array;
  steps: StepRange | null;
}

export interface Subject {
  kind: Explanation["kind"];
  before: Side;
  after: Side;
  /** The windows of steps between the sides, searched for transient behaviours. */
  between: Side[];
  /** Both sides and all steps between them, if they come from one training run. */
  timeline: Side | null;
  taskCount: number;
  /** The query that defined the sides, if any. */
  filter: string | null;
  notes: string[];
  /** The validation scores in the run's training log, if they have already been read. */
  loggedScores?: LoggedScore[];
}

/** `problem` is the message without its advice, which a terminal words differently. */
export class TooFewStepsError extends UserError {
  constructor(readonly problem: string) {
    super(
      `${problem} Compare it with another run, or compare the matches of a filter such as score<0.5 with the rest.`,
    );
  }
}

const WINDOWS = 5;

/** Compares two ranges of steps, or else the first and last fifth of one range or of the whole run. */
export function stepsSubject(
  run: OpenRun,
  choice: SectionChoice,
  ranges?: [StepRange, StepRange] | StepRange,
): Subject {
  const { all, notes, taskCount } = oneSection(run, choice);
  const column = run.table.numbers(STEP);
  const steps = distinctSteps(column, all.rows);
  if (steps.length < 2)
    throw new TooFewStepsError(
      `${all.name} has ${steps.length === 0 ? "no training steps" : "rollouts from only one step"}.`,
    );
  const sideOf = (range: StepRange): Side => {
    const own = steps.filter((step) => isInRange(step, range));
    const [from] = own;
    const to = own.at(-1);
    if (from === undefined || to === undefined)
      throw new UserError(
        `${all.name} has no rollouts of this split and environment in ${describeSteps(range)}.`,
      );
    const rows = keepRows(all.rows, (row) => isInRange(column[row] as number, range));
    return {
      ...all,
      name: describeSteps({ from, to }),
      rows,
      steps: { from, to },
    };
  };
  const windows = (Array.isArray(ranges) ? ranges : cutIntoWindows(stepsAround(steps, ranges))).map(sideOf);
  const before = windows[0] as Side & { steps: StepRange };
  const after = windows.at(-1) as Side & { steps: StepRange };
  if (before.steps.from <= after.steps.to && after.steps.from <= before.steps.to)
    throw new UsageError(
      `The two ranges overlap: ${before.name}, and ${after.name}. Choose ranges that do not.`,
    );
  const timeline = sideOf({
    from: Math.min(before.steps.from, after.steps.from),
    to: Math.max(before.steps.to, after.steps.to),
  });
  return {
    kind: "steps",
    before,
    after,
    between: windows.slice(1, -1),
    timeline,
    taskCount,
    filter: null,
    notes,
  };
}

function distinctSteps(column: Float64Array, rows: Uint32Array): number[] {
  const steps = new Set<number>();
  for (let at = 0, last = NaN; at < rows.length; at++)
    if (column[rows[at] as number] !== last) steps.add((last = column[rows[at] as number] as number));
  return [...steps].filter(Number.isFinite).sort((one, other) => one - other);
}

/** Widens a range with fewer than two steps to the neighbouring steps, since a chart draws a line between them. */
function stepsAround(steps: number[], range: StepRange | undefined): number[] {
  if (!range) return steps;
  const inside = steps.filter((step) => isInRange(step, range));
  if (inside.length >= 2) return inside;
  const earlier = steps.filter((step) => step < range.from).slice(-1);
  const around = [...earlier, ...inside, ...steps.filter((step) => step > range.to).slice(0, 1)];
  if (around.length >= 2) return around;
  throw new UserError(
    `There are no rollouts of this split and environment in ${describeSteps(range)}. Choose steps from ${steps[0] ?? 0} to ${steps.at(-1) ?? 0}.`,
  );
}

function cutIntoWindows(steps: number[]): StepRange[] {
  const count = Math.min(WINDOWS, steps.length);
  const startOf = (window: number): number => Math.round((window * steps.length) / count);
  return Array.from({ length: count }, (_, at) => ({
    from: steps[startOf(at)] as number,
    to: steps[startOf(at + 1) - 1] as number,
  }));
}

/** Compares the run's two sides if its source has them, and otherwise its early and late steps. */
export function runSubject(run: OpenRun, choice: SectionChoice): Subject {
  const names = run.reader.analysis?.sides;
  if (!names) return stepsSubject(run, choice);
  const { codes } = run.table.words("task");
  const sideOf = (name: string): Side => ({
    name: `the ${name}`,
    run,
    rows: rowsOfSide(run, name),
    tasks: codes,
    steps: null,
  });
  const taskCount = countWords(run.table.words("task"));
  return {
    kind: "sides",
    before: sideOf(names[0]),
    after: sideOf(names[1]),
    between: [],
    timeline: null,
    taskCount,
    filter: null,
    notes: [],
  };
}

/** Uses the same rollouts as `compare`, plus the unscored ones. */
export function twoRunsSubject(before: OpenRun, after: OpenRun, { split, env }: SectionChoice): Subject {
  const runs = [before, after] as const;
  const { numbers, keys } = matchTasks(runs.map(allAttempts));
  const candidates = (run: OpenRun): ReturnType<typeof candidatesOf> =>
    candidatesOf(run, new Float64Array(run.table.size), split);
  const chosen = choosePair(candidates(before), candidates(after), (one, other) => {
    const tasks = new Set(one.rows.map((row) => numbers[0]?.[row] ?? 0));
    return other.rows.some((row) => tasks.has(numbers[1]?.[row] ?? 0));
  });
  const sides = runs.map((run, at): Side => {
    const { rows: starts, steps } = chosen[at] as (typeof chosen)[0];
    const isChosen = new Uint8Array(run.table.size);
    for (const start of starts) isChosen.fill(1, start, run.table.attemptAround(start).end);
    return {
      name: runName(run.card),
      run,
      rows: rowsOfSide(run, run.reader.analysis?.sides[1]).filter((row) => isChosen[row] === 1),
      tasks: numbers[at] as Uint32Array,
      steps: steps && { from: steps.first, to: steps.last },
    };
  });
  const narrowed = oneEnvironment(sides, env);
  const [first, second] = narrowed.sides as [Side, Side];
  return {
    kind: "runs",
    before: first,
    after: second,
    between: [],
    timeline: null,
    taskCount: keys.length,
    filter: null,
    notes: narrowed.notes,
  };
}

/**
 * Compares a query's matches with the rest. In a training run the unit is the group, so the checkpoint is held fixed.
 */
export async function querySubject(
  run: OpenRun,
  filter: string,
  choice: SectionChoice,
  signal: AbortSignal,
): Promise<Subject> {
  const { table } = run;
  const { all, notes } = oneSection(run, choice);
  const matches = await findRows(run, parseQuery(filter), signal);
  const units = table.words(table.hasNumbers(STEP) ? GROUP : "task");
  const sideOf = (name: string, isMatch: boolean): Side => ({
    ...all,
    name,
    rows: all.rows.filter((row) => (matches[row] === ROW_MATCHES) === isMatch),
    tasks: units.codes,
  });
  const before = sideOf("the rest", false);
  const after = sideOf(`the matches of ${filter}`, true);
  if (before.rows.length === 0 || after.rows.length === 0)
    throw new UserError(
      `${filter} matches ${after.rows.length === 0 ? "none" : "all"} of the ${plural(all.rows.length, "rollout")}, so there is nothing to compare. Choose a filter that matches some.`,
    );
  return {
    kind: "query",
    before,
    after,
    between: [],
    timeline: null,
    taskCount: countWords(units),
    filter,
    notes,
  };
}

function rowsOfSide({ table }: OpenRun, side: string | undefined): Uint32Array {
  const isPolicy = policyRows(table);
  const { codes, values } = table.words("side");
  return rowsWhere(
    table.size,
    (row) => isPolicy[row] === 1 && (side === undefined || values[codes[row] as number] === side),
  );
}

export function oneSection(
  run: OpenRun,
  { split, env }: SectionChoice,
): { all: Side; notes: string[]; taskCount: number } {
  const { codes, values } = run.table.words(SPLIT);
  const policies = rowsOfSide(run, undefined);
  const validation = values.indexOf("validation");
  const wantsValidation = split ? split === "validation" : policies.every((row) => codes[row] === validation);
  const rows = keepRows(policies, (row) => (codes[row] === validation) === wantsValidation);
  const name = runName(run.card);
  if (rows.length === 0)
    throw new UserError(
      `${name} has no ${split ? `${split === "train" ? "training" : split} ` : ""}rollouts.`,
    );
  const tasks = run.table.words("task");
  const { sides, notes } = oneEnvironment([{ name, run, rows, tasks: tasks.codes, steps: null }], env);
  return { all: sides[0] as Side, notes, taskCount: countWords(tasks) };
}

/** Filters only the sides that have several environments, since two runs may use different names for the same one. */
function oneEnvironment(sides: Side[], wanted: string | undefined): { sides: Side[]; notes: string[] } {
  const counts = sides.map(({ run, rows }) => {
    const { codes, values } = run.table.words(ENV);
    const byCode = new Uint32Array(values.length);
    for (const row of rows) (byCode[codes[row] as number] as number)++;
    return new Map(values.flatMap((name, code) => (byCode[code] ? [[name, byCode[code]] as const] : [])));
  });
  const names = [...new Set(counts.flatMap((own) => (own.size > 1 ? [...own.keys()] : [])))];
  const isShared = (name: string): boolean => counts.every((own) => own.has(name));
  const sizeOf = (name: string): number => Math.max(...counts.map((own) => own.get(name) ?? 0));
  names.sort((one, other) => Number(isShared(other)) - Number(isShared(one)) || sizeOf(other) - sizeOf(one));
  const env = wanted !== undefined && names.includes(wanted) ? wanted : names[0];
  if (env === undefined) return { sides, notes: [] };
  const others = names.filter((name) => name !== env);
  return {
    sides: sides.map((side, at) => {
      const { codes, values } = side.run.table.words(ENV);
      return counts[at]?.size === 1
        ? side
        : { ...side, rows: side.rows.filter((row) => values[codes[row] as number] === env) };
    }),
    notes: [
      `This covers only the environment ${env || "with no name"}, since environments are never mixed. Not covered: ${others.slice(0, 8).join(", ")}${others.length > 8 ? ", …" : ""}.`,
    ],
  };
}
