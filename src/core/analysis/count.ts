import { getOrAdd } from "../../lib/collections";
import { UsageError } from "../../lib/errors";
import { byName } from "../../lib/order";
import { RunningSum } from "../../lib/stats/basic";
import type { Interval } from "../../lib/stats/bootstrap";
import { scoreInterval } from "../../lib/stats/clustered";
import { roundStep } from "../../lib/stats/histogram";
import { isNumberField, numbersOf, wordsOf } from "../query/fields";
import { describeUnknownField } from "../query/query";
import { ROW_MATCHES } from "../query/search";
import { describeField } from "../query/unknown-terms";
import { vocabularyOf } from "../query/vocabulary";
import { countWords, wordAt } from "../rollouts/columns";
import type { OpenRun } from "../rollouts/open-run";
import { ENV, SPLIT, STEP } from "../rollouts/row";
import { policyRows } from "../rollouts/steps";
import type { RolloutTable } from "../rollouts/table";

/** Counts rollouts by the values of one field. Training runs, splits, environments and sides are never pooled. */

type Key = string | number | null;

export interface CountedGroup {
  /** Null for rollouts with no value. For a numeric bin, its lower bound. */
  key: Key;
  /** A bin's upper bound, exclusive. */
  below?: number;
  /** Only for a training run that is one of several. */
  run?: string;
  /** Null if the rollouts have no split. Likewise `env` and `side`. */
  split: string | null;
  env: string | null;
  side: string | null;
  rollouts: number;
  mean: number | null;
  /** A cluster-robust t interval, with each task as one cluster, clipped to the range of the score. */
  interval: Interval | null;
  /** The number of rollouts that match the filter, and their mean score. */
  matches: number;
  meanOfMatches: number | null;
  /** The first match, or the first rollout if nothing matches. */
  example: { run: OpenRun; row: number };
}

interface Tally extends Pick<
  CountedGroup,
  "key" | "run" | "split" | "env" | "side" | "rollouts" | "matches" | "example"
> {
  scores: RunningSum;
  matchedScores: RunningSum;
  /** Shared by all tallies of one run, split, environment and side, since a small tally may see only part of it. */
  range: { lowest: number; highest: number };
  /** The score total and rollout count of each task. */
  totals: number[];
  counts: number[];
  /** Each task's index in those lists, used when several runs may share a task. */
  positions: Map<string, number>;
}

/** The rows of one run that share a field value, split, environment and side. */
interface Cell {
  /** Has several keys if the field is a list, such as flags. */
  keys: Key[];
  /** The start and end of each range of adjacent rows, flattened. */
  stretches: number[];
}

interface Columns {
  run: OpenRun;
  scores: Float64Array;
  tasks: Uint32Array;
  matches: Uint8Array | null;
  /** Scratch space for one cell at a time: each task's position in the tally, counted from 1. */
  positions: Uint32Array;
  /** Null where there is only one run. */
  keyOfTask: ((row: number) => string) | null;
}

// A numeric field with more distinct values than this is binned.
const MAX_EXACT_VALUES = 50;
const RANGES = 20;

/** Loads the columns that counting needs. The table caches them. */
export function prepareCount({ table }: OpenRun): void {
  table.words("task");
  table.numbers("score");
}

/** `matched` is the result of `findRows` for each run. Without a field, every rollout has the key null. */
export function countRollouts(
  runs: OpenRun[],
  field: string | null,
  matched: (Uint8Array | null)[] = [],
  binSize?: number,
): CountedGroup[] {
  const width = field === null ? null : (binSize ?? rangeWidth(runs, field));
  const tallies = new Map<string, Tally>();
  const ranges = new Map<string, Tally["range"]>();
  for (const [at, run] of runs.entries()) {
    const { table } = run;
    const tasks = table.words("task");
    const columns = {
      run,
      scores: table.numbers("score"),
      tasks: tasks.codes,
      matches: matched[at] ?? null,
      positions: new Uint32Array(countWords(tasks)),
      keyOfTask: runs.length === 1 ? null : (row: number) => table.taskOf(row).key,
    };
    for (const { keys, stretches } of cellsOf(run, field, width)) {
      const [row = 0] = stretches;
      const place = {
        ...(runs.length > 1 && table.hasNumbers(STEP) && { run: run.card.id }),
        split: table.word(SPLIT, row) || null,
        env: table.word(ENV, row) || null,
        side: table.word("role", row) === "" ? onlyPolicySide(table) : table.word("side", row),
      };
      const range = getOrAdd(ranges, JSON.stringify(place), () => ({ lowest: Infinity, highest: -Infinity }));
      for (const key of keys)
        addRows(
          getOrAdd(tallies, JSON.stringify([key, place]), () => newTally(key, place, { run, row }, range)),
          stretches,
          columns,
        );
    }
  }
  return Array.from(tallies.values(), (tally) => toGroup(tally, width)).sort(inOrder);
}

/** Empty if the run trains several agents, or none ran. */
function onlyPolicySide(table: RolloutTable): string {
  return table.once("only policy side", () => {
    const { codes, values } = table.words("side");
    const isPolicy = policyRows(table);
    const [only = 0, other] = new Set(codes.filter((_, row) => isPolicy[row] === 1));
    return other === undefined ? (values[only] ?? "") : "";
  });
}

function addRows(
  tally: Tally,
  stretches: number[],
  { run, scores, tasks, matches, positions, keyOfTask }: Columns,
): void {
  const { totals, counts, range } = tally;
  const seen: number[] = [];
  for (let at = 0; at < stretches.length; at += 2) {
    for (let row = stretches[at] as number, end = stretches[at + 1] as number; row < end; row++) {
      const score = scores[row] as number;
      const isMatch = matches !== null && matches[row] === ROW_MATCHES;
      tally.rollouts++;
      if (isMatch && tally.matches++ === 0) tally.example = { run, row };
      if (Number.isNaN(score)) continue;
      tally.scores.add(score);
      if (score < range.lowest) range.lowest = score;
      if (score > range.highest) range.highest = score;
      if (isMatch) tally.matchedScores.add(score);
      const task = tasks[row] as number;
      if (positions[task] === 0) {
        positions[task] = keyOfTask ? sharedPosition(tally, keyOfTask(row)) : addTask(tally);
        seen.push(task);
      }
      const position = (positions[task] as number) - 1;
      (totals[position] as number) += score;
      (counts[position] as number)++;
    }
  }
  for (const task of seen) positions[task] = 0;
}

function sharedPosition(tally: Tally, taskKey: string): number {
  return getOrAdd(tally.positions, taskKey, () => addTask(tally));
}

/** Throws unless one of the runs has the field. */
export function assertHasField(runs: OpenRun[], field: string): void {
  if (runs.some((run) => isNumberField(run.table, field) || wordsOf(run, run.table, field))) return;
  const { values, numbers, parts, unrecorded } = vocabularyOf(runs);
  const names = ["score", "turns", "task", ...numbers, ...Object.keys(values), ...parts].filter(
    (name) => !unrecorded.includes(name) && (name !== "error" || values.error?.length),
  );
  const problem = unrecorded.includes(field)
    ? `No run here records ${describeField(field)}.`
    : field === "error"
      ? "No rollout here records an error."
      : describeUnknownField(field, names, false);
  throw new UsageError(`${problem} The fields are: ${[...new Set(names)].slice(0, 40).join(", ")}.`);
}

function cellsOf(run: OpenRun, field: string | null, width: number | null): Cell[] {
  const { table } = run;
  const numbers = field !== null && isNumberField(table, field) ? numbersOf(table, field) : null;
  const words = field === null || numbers ? null : wordsOf(run, table, field);
  const keysAt = (row: number): Key[] => {
    if (numbers) return [Number.isNaN(numbers[row]) ? null : keyOfNumber(numbers[row] as number, width)];
    if (field === "run") return [run.card.id];
    return words?.codes[row] ? [...new Set(wordAt(words, row).split("\n"))] : [null];
  };
  const varying = ([SPLIT, ENV, "side", "role"] as const)
    // Most of these columns are constant, and a constant column cannot split a cell.
    .filter((key) => table.hasWords(key) && !table.isConstant(key))
    .map((key) => table.words(key).codes);
  const values = (width === null ? numbers : numbers?.map((value) => rangeOf(value, width))) ?? words?.codes;
  const cells = new Map<string, Cell | null>();
  const starts = stretchStarts(table.size, values ? [values, ...varying] : varying);
  for (const [at, row] of starts.entries()) {
    const cell = getOrAdd(
      cells,
      `${values?.[row] ?? ""} ${varying.map((codes) => codes[row]).join()}`,
      () => {
        // Judges have no score, so they are counted only when grouping by side.
        const role = table.word("role", row);
        // A rollout that failed before any agent ran has no role.
        const isCounted =
          role === ""
            ? field !== "side" && table.hasNumbers("hasAttemptFailed")
            : role === "policy" || field === "side";
        return isCounted ? { keys: keysAt(row), stretches: [] } : null;
      },
    );
    cell?.stretches.push(row, starts[at + 1] ?? table.size);
  }
  return [...cells.values()].filter((cell) => cell !== null);
}

/** The rows that differ from the previous row in any of these columns. */
function stretchStarts(size: number, columns: (Float64Array | Uint32Array)[]): number[] {
  const isStart = new Uint8Array(size).fill(1, 0, 1);
  for (const column of columns)
    for (let row = 1; row < size; row++) if (column[row] !== column[row - 1]) isStart[row] = 1;
  const starts = [];
  for (let row = isStart.indexOf(1); row >= 0; row = isStart.indexOf(1, row + 1)) starts.push(row);
  return starts;
}

/** The default bin width, or null if each value gets its own group. */
function rangeWidth(runs: OpenRun[], field: string): number | null {
  if (field.toLowerCase() === "step") return null;
  const seen = new Set<number>();
  let areWhole = true;
  let least = Infinity;
  let most = -Infinity;
  for (const { table } of runs) {
    for (const value of (isNumberField(table, field) && numbersOf(table, field)) || []) {
      if (Number.isNaN(value)) continue;
      if (seen.size <= MAX_EXACT_VALUES) seen.add(value);
      areWhole &&= Number.isInteger(value);
      if (value < least) least = value;
      if (value > most) most = value;
    }
  }
  if (seen.size <= MAX_EXACT_VALUES) return null;
  return Math.max(areWhole ? 1 : 0, roundStep((most - least) / RANGES));
}

/** Rounds away floating-point noise, such as from summing weights. */
function tidy(value: number): number {
  return Number.isInteger(value) ? value : Number(value.toPrecision(12));
}

function rangeOf(value: number, width: number): number {
  return Math.floor(value / width + 1e-9);
}

function keyOfNumber(value: number, width: number | null): number {
  return tidy(width === null ? value : rangeOf(value, width) * width);
}

function newTally(
  key: Key,
  place: Pick<Tally, "run" | "split" | "env" | "side">,
  example: Tally["example"],
  range: Tally["range"],
): Tally {
  const sums = { scores: new RunningSum(), matchedScores: new RunningSum() };
  return {
    key,
    ...place,
    example,
    range,
    rollouts: 0,
    matches: 0,
    ...sums,
    totals: [],
    counts: [],
    positions: new Map(),
  };
}

function addTask({ totals, counts }: Tally): number {
  totals.push(0);
  return counts.push(0);
}

function toGroup(tally: Tally, width: number | null): CountedGroup {
  const { key, run, split, env, side, rollouts, matches, scores, matchedScores, example, range } = tally;
  return {
    key,
    ...(width !== null && typeof key === "number" && { below: tidy(key + width) }),
    run,
    split,
    env,
    side,
    rollouts,
    mean: scores.count === 0 ? null : scores.mean,
    interval: scoreInterval(tally.totals, tally.counts, range.lowest, range.highest).interval,
    matches,
    meanOfMatches: matchedScores.count === 0 ? null : matchedScores.mean,
    example,
  };
}

function inOrder(one: CountedGroup, other: CountedGroup): number {
  const byKey =
    typeof one.key === "number" && typeof other.key === "number"
      ? one.key - other.key
      : Number(one.key === null) - Number(other.key === null) || byName(String(one.key), String(other.key));
  return (
    byKey ||
    (["run", "split", "env", "side"] as const).reduce(
      (order, name) => order || byName(one[name] ?? "", other[name] ?? ""),
      0,
    )
  );
}
