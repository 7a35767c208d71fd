import { isRising, lowerBound, nonFiniteIndexes, pick } from "../../lib/typed-arrays";
import { plainName, ROLE } from "./log/keys";
import { type Column, KIND, type Log } from "./log/log";
import { stepsOf } from "./log/steps";
import type { ChartPoint } from "./views";

/** One signal of one log, row by row, repeats included. */
export interface Points {
  rows: Uint32Array;
  values: Float64Array;
}

/** One signal of a run by rising step. A step that was logged again keeps its last value. */
export interface Series {
  steps: Float64Array;
  values: Float64Array;
}

function columnsNamed(log: Log, keys: string[]): Column[] {
  const logged = [...log.columns.values()].filter(({ rows }) => rows.length > 0);
  return keys.flatMap((key) => [
    ...logged.filter(({ name }) => name === key),
    ...logged.filter(({ name }) => name !== key && plainName(name) === key),
  ]);
}

/** A closing row is no point, whatever it carries, and an evaluation's row has only its own keys. */
export function pointsOf(log: Log, keys: string[]): Points {
  const kinds = log.kinds.view();
  const columns = columnsNamed(log, keys);
  const wanted = ({ role }: Column): number => (role & ROLE.validation ? KIND.validation : KIND.training);
  const [only, second] = columns;
  if (!only) return { rows: new Uint32Array(), values: new Float64Array() };
  // A key that every row has leaves nothing to its aliases.
  const own = only.rows.view();
  const { otherRows } = stepsOf(log);
  const isPure =
    wanted(only) === KIND.training
      ? otherRows.every((row) => own[lowerBound(own, row)] !== row)
      : own.every((row) => (kinds[row] ?? 0) & KIND.validation);
  const isEnough =
    !second ||
    (columns.every((column) => wanted(column) === KIND.training) &&
      own.length + otherRows.length === kinds.length);
  if (isPure && isEnough) return { rows: own, values: only.values.view() };

  const [byRow, isSet] = [new Float64Array(kinds.length), new Uint8Array(kinds.length)];
  for (const column of columns.toReversed()) {
    const [rows, values, kind] = [column.rows.view(), column.values.view(), wanted(column)];
    for (let at = 0; at < rows.length; at++) {
      const row = rows[at] ?? 0;
      if (!((kinds[row] ?? 0) & kind)) continue;
      byRow[row] = values[at] ?? NaN;
      isSet[row] = 1;
    }
  }
  const rows = new Uint32Array(kinds.length);
  let count = 0;
  for (let row = 0; row < isSet.length; row++) {
    if (!isSet[row]) continue;
    byRow[count] = byRow[row] ?? NaN;
    rows[count++] = row;
  }
  return { rows: rows.subarray(0, count), values: byRow.subarray(0, count) };
}

export function seriesOf(logs: Log[], keys: string[]): Series {
  const parts = logs.map((log) => {
    const { rows, values } = pointsOf(log, keys);
    return { steps: pick(stepsOf(log).ofRow, rows), values };
  });
  const [steps, values] = [joined(parts.map((part) => part.steps)), joined(parts.map((part) => part.values))];
  if (isRising(steps)) return { steps, values };
  const order = Uint32Array.from(steps.keys())
    .sort((one, other) => (steps[one] ?? 0) - (steps[other] ?? 0) || one - other)
    .filter((at, rank, sorted) => steps[at] !== steps[sorted[rank + 1] ?? -1]);
  return {
    steps: Float64Array.from(order, (at) => steps[at] ?? NaN),
    values: Float64Array.from(order, (at) => values[at] ?? NaN),
  };
}

function joined(parts: Float64Array[]): Float64Array {
  if (parts.length === 1 && parts[0]) return parts[0];
  const whole = new Float64Array(parts.reduce((total, { length }) => total + length, 0));
  parts.reduce((at, part) => (whole.set(part, at), at + part.length), 0);
  return whole;
}

/** Of every launch, so that a later one does not hide them. */
export function nonFiniteSteps(logs: Log[], keys: string[]): number[] {
  return logs.flatMap((log) => {
    const [{ rows, values }, { ofRow }] = [pointsOf(log, keys), stepsOf(log)];
    return nonFiniteIndexes(values).map((at) => ofRow[rows[at] ?? 0] ?? 0);
  });
}

/** Where the value at this step, or else at the next, was last logged. */
export function locate(
  logs: Log[],
  { keys, step, isNonFinite }: ChartPoint,
): { file: string; line: number; format: string | null } | null {
  let best: { distance: number; log: Log; row: number } | null = null;
  for (const log of logs) {
    const [{ rows, values }, { ofRow }] = [pointsOf(log, keys), stepsOf(log)];
    for (const [at, row] of rows.entries()) {
      const distance = Number.isFinite(values[at]) === isNonFinite ? NaN : (ofRow[row] ?? NaN) - step;
      if (distance >= 0 && distance <= (best?.distance ?? Infinity)) best = { distance, log, row };
    }
  }
  return best && { file: best.log.file, line: best.log.lines.view()[best.row] ?? 1, format: best.log.format };
}

/** Calls back for each bin that has a point, in order, with the sum and count of its finite values. */
export function forEachBin(
  { steps, values }: Series,
  size: number,
  onBin: (bin: number, total: number, count: number, nonFinite: number) => void,
): void {
  for (let at = 0; at < steps.length;) {
    const bin = Math.floor((steps[at] as number) / size) * size;
    const first = at;
    let total = 0;
    let count = 0;
    for (; at < steps.length && (at === first || (steps[at] as number) < bin + size); at++) {
      const value = values[at] as number;
      if (!Number.isFinite(value)) continue;
      total += value;
      count++;
    }
    onBin(bin, total, count, at - first - count);
  }
}
