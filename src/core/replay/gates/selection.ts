import { sum } from "../../../lib/stats/basic";

/** The selection rule: the least weighted KL on dev wins, and the first wins a tie. Gain plays no part. */

export const POSITION_WEIGHTS = [1, 0.8, 0.65, 0.5, 0.4];

/** A compensated sum, as Python's is, since that can decide a tie. */
export function weightedKl(kl: (number | null)[]): number {
  return sum(POSITION_WEIGHTS.map((weight, position) => weight * (kl[position] ?? NaN)));
}

/** The best first. One with a missing KL goes last. */
export function rankByKl<Item>(items: Item[], klOf: (item: Item) => (number | null)[]): Item[] {
  const loss = (item: Item): number =>
    Number.isNaN(weightedKl(klOf(item))) ? Number.MAX_VALUE : weightedKl(klOf(item));
  return items.toSorted((one, other) => loss(one) - loss(other));
}
