/** Plain loops, since a typed array's own methods call back several times slower. */

/** The index of the first value that is not below this one. */
export function lowerBound(sorted: Uint32Array | Float64Array, value: number): number {
  let low = 0;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] ?? 0) < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function nonFiniteIndexes(values: Float64Array): number[] {
  const found = [];
  for (let at = 0; at < values.length; at++) if (!Number.isFinite(values[at])) found.push(at);
  return found;
}

export function mapValues(values: Float64Array, change: (value: number, at: number) => number): Float64Array {
  const changed = new Float64Array(values.length);
  for (let at = 0; at < values.length; at++) changed[at] = change(values[at] as number, at);
  return changed;
}

/** The values at these rising indexes. Not a copy where they are next to each other. */
export function pick(values: Float64Array, indexes: Uint32Array): Float64Array {
  const first = indexes[0] ?? 0;
  if (indexes.at(-1) === first + indexes.length - 1) return values.subarray(first, first + indexes.length);
  const picked = new Float64Array(indexes.length);
  for (let at = 0; at < indexes.length; at++) picked[at] = values[indexes[at] as number] as number;
  return picked;
}

export function isRising(values: Float64Array): boolean {
  for (let at = 1; at < values.length; at++)
    if ((values[at] as number) <= (values[at - 1] as number)) return false;
  return true;
}

/** The indexes of the lowest and the highest finite value, or -1. */
export function extremes(values: Float64Array, start: number, stop: number): { low: number; high: number } {
  let low = -1;
  let high = -1;
  for (let at = start, least = Infinity, most = -Infinity; at < stop; at++) {
    const value = values[at] as number;
    if (value < least && value > -Infinity) least = values[(low = at)] as number;
    if (value > most && value < Infinity) most = values[(high = at)] as number;
  }
  return { low, high };
}
