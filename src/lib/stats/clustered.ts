import jStat from "jstat";
import { mean, sum, unseenShare } from "./basic";
import type { Interval } from "./bootstrap";

export function normalQuantile(share: number): number {
  return jStat.normal.inv(share, 0, 1);
}

// A quantile is found by iteration, and the steps of a run mostly ask for the same one.
let last = { share: NaN, degrees: NaN, quantile: NaN };

export function studentQuantile(share: number, degrees: number): number {
  if (share !== last.share || degrees !== last.degrees)
    last = { share, degrees, quantile: jStat.studentt.inv(share, degrees) };
  return last.quantile;
}

/**
 * A 95% confidence interval for the mean, with a cluster-robust standard error, from each cluster's sum and count. Null
 * with fewer than two clusters.
 */
function clusterTotalsInterval(totals: readonly number[], counts: readonly number[]): Interval | null {
  const { length } = totals;
  if (length < 2) return null;
  const count = sum(counts);
  const centre = sum(totals) / count;
  let squares = 0;
  for (let at = 0; at < length; at++)
    squares += ((totals[at] as number) - centre * (counts[at] as number)) ** 2;
  const reach = (studentQuantile(0.975, length - 1) * Math.sqrt((squares * length) / (length - 1))) / count;
  return [centre - reach, centre + reach];
}

/** A 95% confidence interval for a mean score, and whether every cluster has the same mean. */
export interface ScoreInterval {
  interval: Interval | null;
  isUniform: boolean;
}

/**
 * A clustered t interval, clipped to the scores' range. If all clusters have the same mean, that would have no width,
 * although 0 of 10 does not show a rate of 0. The interval then allows for as many unseen clusters, at either end of the
 * range, as an exact binomial bound does. It is null if the range is unknown.
 */
export function scoreInterval(
  totals: readonly number[],
  counts: readonly number[],
  lowest: number,
  highest: number,
): ScoreInterval {
  const interval = clusterTotalsInterval(totals, counts);
  const [low, high] = scoreRange(lowest, highest);
  if (!interval || (low < high && interval[1] - interval[0] > 1e-12 * (high - low)))
    return { interval: clipToScoreRange(interval, lowest, highest), isUniform: false };
  const centre = sum(totals) / sum(counts);
  const unseen = unseenShare(totals.length);
  return {
    interval: low < high ? [centre - unseen * (centre - low), centre + unseen * (high - centre)] : null,
    isUniform: true,
  };
}

/** A t interval for the mean, at significance level `level`. Null with fewer than two values. */
export function studentInterval(values: number[], level: number): Interval | null {
  const { length } = values;
  if (length < 2) return null;
  const centre = mean(values) ?? 0;
  const reach = (studentQuantile(1 - level / 2, length - 1) * standardDeviation(values)) / Math.sqrt(length);
  return [centre - reach, centre + reach];
}

/** A sign-flip test of paired differences: whether the two-sided p-value is below `level`. */
export function passesSignFlipTest(gaps: number[], level: number): boolean {
  // The normal approximation fails for few pairs: five signs all agree one time in sixteen.
  return (
    2 ** (1 - gaps.length) < level &&
    Math.abs(sum(gaps)) > normalQuantile(1 - level / 2) * Math.sqrt(sum(gaps.map((gap) => gap ** 2)))
  );
}

export function standardDeviation(values: number[]): number {
  const centre = mean(values) ?? 0;
  return Math.sqrt(sum(values.map((value) => (value - centre) ** 2)) / (values.length - 1));
}

/** Pearson's correlation. Null if either variable is constant. */
export function correlation(pairs: [number, number][]): number | null {
  const xs = pairs.map(([x]) => x);
  const ys = pairs.map(([, y]) => y);
  const meanX = mean(xs) ?? 0;
  const meanY = mean(ys) ?? 0;
  const spread = standardDeviation(xs) * standardDeviation(ys) * (pairs.length - 1);
  return spread > 1e-12 ? sum(pairs.map(([x, y]) => (x - meanX) * (y - meanY))) / spread : null;
}

/** Scores within [0, 1] are assumed to have that whole range. */
function scoreRange(lowest: number, highest: number): Interval {
  return lowest >= 0 && highest <= 1 ? [0, 1] : [lowest, highest];
}

/** Clips an interval on a mean score to the values that the score can take, given the lowest and highest observed. */
export function clipToScoreRange(
  interval: Interval | null,
  lowest: number,
  highest: number,
): Interval | null {
  const [low, high] = scoreRange(lowest, highest);
  return interval && [Math.max(low, interval[0]), Math.min(high, interval[1])];
}
