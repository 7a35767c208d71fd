import { groupBy } from "../../../lib/collections";
import { median } from "../../../lib/stats/basic";
import { lowerBound } from "../../../lib/typed-arrays";
import { chooseInterval, countIntervals, intervalOfLiveRun, roundestIn } from "./intervals";
import type { Launch } from "./launches";
import { KIND, type Log } from "./log";

/**
 * Assigns a step to every row. Hugging Face's console prints none, so they are inferred from its progress bar and
 * epochs.
 */

export type StepSource = "logged" | "progress bar" | "estimated";

export interface RowColumns {
  kinds: Uint32Array;
  epochs: Float64Array;
  steps: Float64Array;
}

export function leastCertain(sources: StepSource[]): StepSource {
  return (
    sources.find((source) => source === "estimated") ??
    sources.find((source) => source !== "logged") ??
    "logged"
  );
}

/** Fills in the steps that a launch did not log. */
export function fillSteps(
  log: Log,
  { first, end }: Launch,
  { kinds, epochs, steps }: RowColumns,
): StepSource {
  if (!steps.subarray(first, end).includes(NaN)) return "logged";
  if (hasTrainingSteps(kinds, steps, first, end)) {
    placeEvaluations({ first, end }, { kinds, epochs, steps });
    return "logged";
  }
  const rows = Array.from({ length: end - first }, (_, at) => first + at);
  const training = rows.filter((row) => (kinds[row] ?? 0) & KIND.training);
  const missing = training.filter((row) => Number.isNaN(steps[row]));
  const bar = trainingBar(log, kinds, first, end);
  let source: StepSource = missing.length === 0 ? "logged" : "estimated";

  if (missing.length < training.length) interpolate(training, steps);
  else if (
    training.every((row, at) => bar.before(row) > (at === 0 ? 0 : bar.before(training[at - 1] ?? 0)))
  ) {
    for (const row of rows) if (Number.isNaN(steps[row])) steps[row] = bar.before(row);
    source = training.length > 0 ? "progress bar" : "estimated";
  } else {
    const { counts, rounding } = countIntervals(training.map((row) => epochs[row] ?? NaN));
    const last = training.at(-1) ?? 0;
    const lastCount = counts.at(-1) ?? 1;
    const closing = rows.find((row) => kinds[row] === KIND.closing && row > last);
    // A live run may have rows still buffered, so only the bar's position at the last flush is reliable.
    const reached = closing === undefined ? bar.before(last) || bar.highest : bar.highest;
    /** The range of intervals that put the last row at its epoch. */
    const intervalsAt = (epochLength: number): number[] =>
      [-2, 2].map((sign) => (((epochs[last] ?? NaN) + sign * rounding) * epochLength) / lastCount);
    const interval =
      printedBefore(log.intervals, last) ??
      roundestIn(intervalsAt(printedBefore(log.epochLengths, last) ?? NaN)) ??
      (closing === undefined
        ? intervalOfLiveRun(reached, lastCount, (count) => intervalsAt(bar.total / count))
        : chooseInterval(reached, lastCount, intervalsAt(reached / (epochs[closing] ?? NaN))));
    training.forEach((row, at) => (steps[row] = Math.max(1, (counts[at] ?? 0) * interval)));
  }

  placeEvaluations({ first, end }, { kinds, epochs, steps });
  return source;
}

/** Whether there are training rows, and each has its step. */
function hasTrainingSteps(kinds: Uint32Array, steps: Float64Array, first: number, end: number): boolean {
  let hasTraining = false;
  for (let row = first; row < end; row++) {
    if (!((kinds[row] as number) & KIND.training)) continue;
    if (Number.isNaN(steps[row])) return false;
    hasTraining = true;
  }
  return hasTraining;
}

/** An evaluation belongs to the training row before it, unless its epoch shows that it came later. */
function placeEvaluations({ first, end }: Launch, { kinds, epochs, steps }: RowColumns): void {
  let step = 0;
  let epoch = NaN;
  for (let row = first; row < end; row++) {
    const own = epochs[row] ?? NaN;
    if (Number.isNaN(steps[row]))
      steps[row] = own > epoch && epoch > 0 ? Math.round((step * own) / epoch) : step;
    else if ((kinds[row] ?? 0) & KIND.training) {
      step = steps[row] ?? 0;
      epoch = own;
    }
  }
}

/** The last value of a setting that was printed before this row. */
function printedBefore({ rows, steps }: Log["intervals" | "epochLengths"], row: number): number | undefined {
  return steps.view()[lowerBound(rows.view(), row + 1) - 1];
}

/** Fills in missing steps from neighbouring rows, at the median interval. */
function interpolate(rows: number[], steps: Float64Array): void {
  const logged = rows.map((row) => steps[row] ?? NaN);
  const pace = Math.round(
    median(logged.map((step, at) => step - (logged[at - 1] ?? NaN)).filter((gap) => gap > 0)) ?? 1,
  );
  const anchor = logged.findIndex((step) => !Number.isNaN(step));
  rows.forEach((row, at) => {
    if (Number.isNaN(logged[at]))
      steps[row] =
        at < anchor
          ? Math.max(0, (logged[anchor] ?? 0) - (anchor - at) * pace)
          : (steps[rows[at - 1] ?? 0] ?? 0) + pace;
  });
}

/** The launch's first progress bar, skipping bars that finished before anything else began, such as dataset loading. */
function trainingBar(
  { bars }: Log,
  kinds: Uint32Array,
  first: number,
  end: number,
): { before: (row: number) => number; highest: number; total: number } {
  const rows = bars.rows.view();
  const positions = bars.positions.view();
  const totals = bars.totals.view();
  // A launch's first bars follow the previous launch's last training row, and its last bars can follow its closing row.
  const from = kinds.subarray(0, first).findLastIndex((kind) => kind & KIND.training) + 1;
  const low = lowerBound(rows, from);
  const inRange = Array.from({ length: lowerBound(rows, end + 1) - low }, (_, at) => low + at);
  const own = inRange.slice(
    first === 0
      ? 0
      : Math.max(
          0,
          inRange.findIndex((at) => positions[at] === 0),
        ),
  );
  const groups = [...groupBy(own, (at) => totals[at]).values()];
  const lasts = (events: number[], next: number[] | undefined): boolean =>
    !next || (events.at(-1) ?? 0) > (next[0] ?? 0) || (rows[next[0] ?? 0] ?? 0) > first;
  const events = groups.find((group, at) => lasts(group, groups[at + 1])) ?? [];
  const before = new Float64Array(end - first + 1).fill(NaN);
  for (const at of events) before[Math.max(0, (rows[at] ?? 0) - first)] = positions[at] ?? 0;
  before.forEach((position, at) => (before[at] = Number.isNaN(position) ? (before[at - 1] ?? 0) : position));
  return {
    before: (row) => before[row - first] ?? 0,
    total: totals[events[0] ?? -1] ?? NaN,
    highest: events.reduce((most, at) => Math.max(most, positions[at] ?? 0), 0),
  };
}
