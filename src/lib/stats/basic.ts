/** Neumaier's compensated sum, as Python 3.12 adds floats. */
export class RunningSum {
  count = 0;
  private rounded = 0;
  private lost = 0;

  add(value: number): void {
    const { rounded } = this;
    const next = rounded + value;
    this.lost += Math.abs(rounded) >= Math.abs(value) ? rounded - next + value : value - next + rounded;
    this.rounded = next;
    this.count++;
  }

  get total(): number {
    return this.rounded + this.lost;
  }

  /** NaN if there are no values. */
  get mean(): number {
    return this.total / this.count;
  }
}

export function sum(values: readonly number[]): number {
  const running = new RunningSum();
  // Until V8 has optimised it, `for … of` allocates for each value.
  for (let at = 0; at < values.length; at++) running.add(values[at] as number);
  return running.total;
}

export function mean(values: readonly number[]): number | null {
  return values.length === 0 ? null : sum(values) / values.length;
}

export function median(values: readonly number[]): number | null {
  return values.length === 0 ? null : quantile(Float64Array.from(values).sort(), 0.5);
}

/** Interpolates linearly between ranks, as NumPy does by default. */
export function quantile(sorted: Float64Array, share: number): number {
  const rank = (sorted.length - 1) * share;
  const below = sorted[Math.floor(rank)] ?? NaN;
  const above = sorted[Math.ceil(rank)] ?? NaN;
  return below + (above - below) * (rank % 1);
}

/** Python's `round(value, 6)`. */
export function round6(value: number): number {
  // `toFixed` differs only on exact ties, which go to the even digit in Python.
  // A double ties at the sixth decimal only when it is an odd multiple of 1/128.
  if (Math.abs((value * 128) % 2) === 1) return (2 * Math.round((value * 1e6) / 2)) / 1e6;
  return Number(value.toFixed(6));
}

/** The upper end of Clopper and Pearson's 95% interval for the rate of something seen in none of `count` trials. */
export function unseenShare(count: number): number {
  return 1 - 0.025 ** (1 / count);
}
