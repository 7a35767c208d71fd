import { groupBy } from "../../../lib/collections";
import { mean, median } from "../../../lib/stats/basic";
import { lowerBound } from "../../../lib/typed-arrays";
import { KIND, type Log } from "./log";

/** The step of every row. Hugging Face's console prints none, so they are worked out from its bar and its epochs. */

export type StepSource = "logged" | "progress bar" | "estimated";

export interface Steps {
  ofRow: Float64Array;
  /** Ranges of rows, each from one start of the trainer. */
  launches: { first: number; end: number }[];
  /** The least certain of any launch. */
  source: StepSource;
  /** The few rows that are not of training. */
  otherRows: number[];
}

const known = new WeakMap<Log, { revision: number; steps: Steps }>();
// Two writers that share a file drift apart by a few rows. A step that falls further is a new launch.
const MAX_DRIFT_ROWS = 5;

export function stepsOf(log: Log): Steps {
  const cached = known.get(log);
  if (cached?.revision === log.revision && cached.steps.ofRow.length === log.kinds.length)
    return cached.steps;
  const epochs = new Float64Array(log.kinds.length).fill(NaN);
  const column = log.columns.get("epoch");
  const values = column?.values.view();
  const rows = column?.rows.view() ?? [];
  for (let at = 0; at < rows.length; at++) epochs[rows[at] ?? 0] = values?.[at] ?? NaN;
  const steps: Steps = {
    ofRow: log.loggedSteps.view().slice(),
    launches: splitLaunches(log, epochs),
    source: "logged",
    otherRows: [],
  };
  const kinds = log.kinds.view();
  for (let row = 0; row < kinds.length; row++)
    if (!((kinds[row] ?? 0) & KIND.training)) steps.otherRows.push(row);
  for (const launch of steps.launches) {
    const source = fillLaunch(log, launch, epochs, steps.ofRow);
    if (source !== "logged" && steps.source !== "estimated") steps.source = source;
  }
  known.set(log, { revision: log.revision, steps });
  return steps;
}

function splitLaunches(log: Log, epochs: Float64Array): Steps["launches"] {
  const [kinds, logged] = [log.kinds.view(), log.loggedSteps.view()];
  const restarts = barRestarts(log);
  const launches: Steps["launches"] = [];
  let [first, isClosed, epoch, step, interval] = [0, false, NaN, NaN, NaN];
  for (let row = 0; row < kinds.length; row++) {
    const kind = kinds[row] ?? 0;
    isClosed ||= kind === KIND.closing || restarts.has(row);
    const nextEpoch = epochs[row] ?? NaN;
    const nextStep = logged[row] ?? NaN;
    const hasFallen = Number.isNaN(nextStep)
      ? nextEpoch < epoch
      : nextStep < step - MAX_DRIFT_ROWS * interval;
    // An evaluation may lag behind training, so it starts a launch only after a close, or at the very start.
    const isOpening =
      kind === KIND.validation &&
      (isClosed ? nextStep < step || nextEpoch < epoch : hasFallen && (nextStep === 0 || nextEpoch === 0));
    if (!(kind & KIND.training) && !isOpening) continue;
    if ((isClosed || hasFallen) && row > first) [, first] = [launches.push({ first, end: row }), row];
    if (nextStep > step) interval = nextStep - step;
    isClosed = false;
    epoch = nextEpoch;
    step = nextStep;
  }
  return [...launches, { first, end: kinds.length }];
}

/** The rows before which a bar went back to 0 without having finished. An evaluation's bar always finishes. */
function barRestarts({ bars }: Log): Set<number> {
  const [rows, totals, reached, restarts] = [
    bars.rows.view(),
    bars.totals.view(),
    new Map<number, number>(),
    new Set<number>(),
  ];
  let largest = 0;
  bars.positions.view().forEach((position, at) => {
    const [total = 0, before = 0] = [totals[at], reached.get(totals[at] ?? 0)];
    if (position === 0 && before > 0 && before < 0.8 * total && total === largest)
      restarts.add(rows[at] ?? 0);
    reached.set(total, position);
    largest = Math.max(largest, total);
  });
  return restarts;
}

function fillLaunch(
  log: Log,
  { first, end }: Steps["launches"][number],
  epochs: Float64Array,
  steps: Float64Array,
): StepSource {
  if (!steps.subarray(first, end).includes(NaN)) return "logged";
  const kinds = log.kinds.view();
  const rows = Array.from({ length: end - first }, (_, at) => first + at);
  const training = rows.filter((row) => (kinds[row] ?? 0) & KIND.training);
  const missing = training.filter((row) => Number.isNaN(steps[row]));
  const bar = trainingBar(log, first, end);
  let source: StepSource = missing.length === 0 ? "logged" : "estimated";

  if (missing.length < training.length) interpolate(training, steps);
  else if (
    training.every((row, at) => bar.before(row) > (at === 0 ? 0 : bar.before(training[at - 1] ?? 0)))
  ) {
    for (const row of rows) if (Number.isNaN(steps[row])) steps[row] = bar.before(row);
    source = training.length > 0 ? "progress bar" : "estimated";
  } else {
    const { counts, rounding } = countIntervals(training.map((row) => epochs[row] ?? NaN));
    const [last = 0, lastCount = 1] = [training.at(-1), counts.at(-1)];
    const closing = rows.find((row) => kinds[row] === KIND.closing && row > last);
    // While a run is live, its buffer may hold rows back, so only the bar at the last flush says anything.
    const reached = closing === undefined ? bar.before(last) || bar.highest : bar.highest;
    const perEpoch = reached / (epochs[closing ?? -1] ?? NaN) / lastCount;
    const byEpoch = [-rounding, rounding].map((error) => ((epochs[last] ?? NaN) + 2 * error) * perEpoch);
    const interval = printedInterval(log, last) ?? chooseInterval(reached, lastCount, byEpoch);
    training.forEach((row, at) => (steps[row] = Math.max(1, (counts[at] ?? 0) * interval)));
  }

  // An evaluation belongs to the training row before it, unless its epoch shows that it came later.
  let [step, epoch] = [0, NaN];
  for (const row of rows) {
    const own = epochs[row] ?? NaN;
    if (Number.isNaN(steps[row]))
      steps[row] = own > epoch && epoch > 0 ? Math.round((step * own) / epoch) : step;
    else if ((kinds[row] ?? 0) & KIND.training) [step, epoch] = [steps[row] ?? 0, own];
  }
  return source;
}

/** The last `logging_steps` that was printed before this row. */
function printedInterval({ intervals }: Log, row: number): number | undefined {
  return intervals.steps.view()[lowerBound(intervals.rows.view(), row + 1) - 1];
}

/** Rows without a step, among rows that have one, go on at the usual pace. */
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

/** The first bar of the launch, but for those that were over before anything else had begun, such as a dataset's. */
function trainingBar(
  { bars, kinds }: Log,
  first: number,
  end: number,
): { before: (row: number) => number; highest: number } {
  const [rows, positions, totals] = [bars.rows.view(), bars.positions.view(), bars.totals.view()];
  // A launch's first bars come after the last training row of the one before, and its last can follow its closing row.
  const from =
    kinds
      .view()
      .subarray(0, first)
      .findLastIndex((kind) => kind & KIND.training) + 1;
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
    highest: events.reduce((most, at) => Math.max(most, positions[at] ?? 0), 0),
  };
}

/**
 * How many logging intervals lie behind each row. That is its number, unless the epochs show that rows were cut out,
 * that the run was resumed, or that the first row is the extra one of step 1.
 */
function countIntervals(epochs: number[]): { counts: number[]; rounding: number } {
  const decimals = epochs.reduce(
    (most, epoch) => Math.max(most, String(epoch).split(".")[1]?.length ?? 0),
    2,
  );
  // Printed epochs have 2 decimals or 4 significant digits.
  const rounding = Math.max(0.5 * 10 ** -decimals, decimals > 8 ? 0 : 5e-4 * (epochs.at(-1) ?? 0));
  const gaps = epochs.slice(1).map((epoch, at) => epoch - (epochs[at] ?? NaN));
  const isCut = (gap: number, pace: number): boolean => pace > 0 && gap - 2 * rounding > 1.5 * pace;
  const rough = Math.min(mean(gaps) ?? NaN, (median(gaps) ?? NaN) + 2 * rounding);
  const pace = mean(gaps.filter((gap) => !isCut(gap, rough))) ?? NaN;
  const [start = NaN] = epochs;
  let count = isCut(start, pace)
    ? Math.round(start / pace)
    : start + rounding < 0.5 * pace && gaps.length > 1
      ? 0
      : 1;
  return {
    counts: [count, ...gaps.map((gap) => (count += isCut(gap, pace) ? Math.round(gap / pace) : 1))],
    rounding,
  };
}

/** The roundest number that gives so many rows in so many steps, and agrees with the epochs where they say anything. */
function chooseInterval(reached: number, count: number, [low = NaN, high = NaN]: number[]): number {
  const most = Math.max(1, Math.floor(reached / count));
  const fits = (interval: number): boolean =>
    interval * (count + 1) > reached && !(interval < low || interval > high);
  return (
    [1000, 500, 100, 50, 25, 10, 5]
      .map((unit) => most - (most % unit))
      .find((interval) => interval > 0 && fits(interval)) ??
    (fits(most) || !(high >= 1) ? most : Math.min(most, Math.round((low + high) / 2)))
  );
}
