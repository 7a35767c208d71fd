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
  if (!second && allOfKind(only.rows.view(), kinds, wanted(only)))
    return { rows: only.rows.view(), values: only.values.view() };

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

function allOfKind(rows: Uint32Array, kinds: Uint32Array, kind: number): boolean {
  for (let at = 0; at < rows.length; at++) if (!((kinds[rows[at] ?? 0] ?? 0) & kind)) return false;
  return true;
}

export function seriesOf(logs: Log[], keys: string[]): Series {
  const parts = logs.map((log) => ({ ...pointsOf(log, keys), ofRow: stepsOf(log).ofRow }));
  const length = parts.reduce((total, { rows }) => total + rows.length, 0);
  const [steps, values] = [new Float64Array(length), new Float64Array(length)];
  let [count, isRising] = [0, true];
  for (const part of parts) {
    values.set(part.values, count);
    for (let at = 0; at < part.rows.length; at++, count++) {
      const step = part.ofRow[part.rows[at] ?? 0] ?? NaN;
      if (count > 0 && step <= (steps[count - 1] ?? 0)) isRising = false;
      steps[count] = step;
    }
  }
  if (isRising) return { steps, values };
  const order = Uint32Array.from(steps.keys())
    .sort((one, other) => (steps[one] ?? 0) - (steps[other] ?? 0) || one - other)
    .filter((at, rank, sorted) => steps[at] !== steps[sorted[rank + 1] ?? -1]);
  return {
    steps: Float64Array.from(order, (at) => steps[at] ?? NaN),
    values: Float64Array.from(order, (at) => values[at] ?? NaN),
  };
}

/** Of every launch, so that a later one does not hide them. */
export function nonFiniteSteps(logs: Log[], keys: string[]): number[] {
  const found = [];
  for (const log of logs) {
    const [{ rows, values }, { ofRow }] = [pointsOf(log, keys), stepsOf(log)];
    for (let at = 0; at < values.length; at++)
      if (!Number.isFinite(values[at])) found.push(ofRow[rows[at] ?? 0] ?? 0);
  }
  return found;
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
    const [bin, first] = [Math.floor((steps[at] ?? 0) / size) * size, at];
    let [total, count] = [0, 0];
    for (; at < steps.length && (at === first || (steps[at] ?? 0) < bin + size); at++) {
      const value = values[at] ?? NaN;
      if (!Number.isFinite(value)) continue;
      total += value;
      count++;
    }
    onBin(bin, total, count, at - first - count);
  }
}
