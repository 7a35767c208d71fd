import { seededRandom } from "../../lib/stats/random";
import type { StepRange } from "../rollouts/card";
import { STEP } from "../rollouts/row";
import type { Excursion } from "./model";
import type { Side } from "./subject";

const MIN_STEPS = 3;
/** Longer runs are averaged into this many bins, since every range of bins is tested. */
const MAX_BINS = 100;
const PERMUTATIONS = 999;
const LEVEL = 0.01;

export function excursionIn({ run, rows }: Side): Excursion | null {
  const steps = run.table.numbers(STEP);
  const scores = run.table.numbers("score");
  const totals = new Map<number, { sum: number; count: number }>();
  for (const row of rows) {
    const step = steps[row] as number;
    const score = scores[row] as number;
    if (!Number.isFinite(score)) continue;
    const total = totals.get(step) ?? { sum: 0, count: 0 };
    if (total.count++ === 0) totals.set(step, total);
    total.sum += score;
  }
  const curve = Array.from(totals, ([step, { sum, count }]) => ({ step, mean: sum / count }));
  return findExcursion(curve.sort((one, other) => one.step - other.step));
}

/**
 * A scan statistic: the range of steps whose mean is furthest below, or above, both the steps before it and the steps
 * after it. It must pass a permutation test of the steps. A trend never counts.
 */
export function findExcursion(curve: { step: number; mean: number }[]): Excursion | null {
  const binSize = Math.ceil(curve.length / MAX_BINS);
  const bins = Array.from({ length: Math.ceil(curve.length / binSize) }, (_, bin) =>
    curve.slice(bin * binSize, (bin + 1) * binSize),
  );
  const meanOf = (points: typeof curve): number =>
    points.reduce((sum, { mean }) => sum + mean, 0) / points.length;
  const values = bins.map(meanOf);
  const { size, start, end } = largestExcursion(values);
  // A flat curve still has rounding errors.
  if (size < 1e-9) return null;
  const random = seededRandom(1);
  for (let round = 0, asLarge = 1; round < PERMUTATIONS; round++) {
    for (let at = values.length - 1; at > 0; at--) {
      const other = Math.floor(random() * (at + 1));
      [values[at], values[other]] = [values[other] as number, values[at] as number];
    }
    if (largestExcursion(values).size >= size && ++asLarge > LEVEL * (PERMUTATIONS + 1)) return null;
  }
  const inside = bins.slice(start, end).flat();
  const before = bins.slice(0, start).flat();
  const rangeOf = (points: typeof curve): StepRange => ({
    from: points[0]?.step ?? 0,
    to: points.at(-1)?.step ?? 0,
  });
  return {
    steps: rangeOf(inside),
    earlier: rangeOf(before.slice(-inside.length)),
    means: [meanOf(before), meanOf(inside), meanOf(bins.slice(end).flat())],
  };
}

function largestExcursion(values: number[]): { size: number; start: number; end: number } {
  const sums = [0];
  for (const value of values) sums.push((sums.at(-1) as number) + value);
  const meanOf = (start: number, end: number): number =>
    ((sums[end] as number) - (sums[start] as number)) / (end - start);
  let largest = { size: 0, start: 0, end: 0 };
  for (let start = MIN_STEPS; start < values.length; start++)
    for (let end = start + MIN_STEPS; end <= values.length - MIN_STEPS; end++) {
      const inside = meanOf(start, end);
      const before = (inside - meanOf(0, start)) / Math.sqrt(1 / (end - start) + 1 / start);
      const after =
        (inside - meanOf(end, values.length)) / Math.sqrt(1 / (end - start) + 1 / (values.length - end));
      const size = before * after > 0 ? Math.min(Math.abs(before), Math.abs(after)) : 0;
      if (size > largest.size) largest = { size, start, end };
    }
  return largest;
}
