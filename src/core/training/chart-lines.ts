import { groupBy } from "../../lib/collections";
import { extremes, lowerBound } from "../../lib/typed-arrays";
import { forEachBin, type Series } from "./series";
import type { ChartLine, ChartQuery, Flat } from "./views";

export interface ChartedRun {
  id: string;
  name: string;
  group: string | null;
  series: Series;
  nonFinite: number[];
}

const SEED = /[-_ ./]?(?<![a-z])(seed|s)[-_=]?\d+/i;
const MAX_MARKS = 200;

/** Bins, then smooths, then cuts to the range and thins, so that zooming changes no value. */
export function chartLines(runs: ChartedRun[], query: ChartQuery): ChartLine[] {
  const { grouping, binSize, smoothing, range } = query;
  const groupOf = ({ id, name, group }: ChartedRun): string =>
    grouping === "all"
      ? "all runs"
      : grouping === "none"
        ? id
        : (group ?? (SEED.test(name) ? name.replace(SEED, "") : id));
  return [...groupBy(runs, groupOf)].flatMap(([group, all]) => {
    const members = all.filter(({ series }) => series.steps.length > 0);
    const [first] = members;
    if (!first) return [];
    const binned = members.map(({ series }) => (binSize > 1 ? bin(series, binSize) : series));
    const { centre, spread } =
      members.length > 1 ? meanAndSpread(binned) : { centre: binned[0] ?? first.series, spread: null };
    const smoothed = smooth(centre, smoothing);
    const edge = (sign: number, width: Series): Flat =>
      thin(
        { ...smoothed, values: smoothed.values.map((value, at) => value + sign * (width.values[at] ?? 0)) },
        query,
      );
    const width = spread && smooth(spread, smoothing);
    const broken = members
      .flatMap(({ nonFinite }) => nonFinite)
      .filter((step) => !range || (step >= range[0] && step <= range[1]));
    return {
      runs: members.map(({ id }) => id),
      colourOf: (all[0] ?? first).id,
      label: members.length > 1 ? `${group}, mean of ${members.length}` : first.name,
      line: thin(smoothed, query),
      raw: smoothing > 1 && !width ? thin(centre, query) : null,
      band: width ? [edge(-1, width), edge(1, width)] : null,
      nonFinite: broken.filter((_, at) => at % Math.ceil(broken.length / MAX_MARKS) === 0),
    };
  });
}

function bin(series: Series, size: number): Series {
  const [steps, values]: [number[], number[]] = [[], []];
  forEachBin(series, size, (step, total, count) => [steps.push(step), values.push(total / count)]);
  return { steps: Float64Array.from(steps), values: Float64Array.from(values) };
}

/** The mean of the last `window` finite values, or of as many as there are. */
function smooth({ steps, values }: Series, window: number): Series {
  if (window <= 1) return { steps, values };
  const [means, recent] = [new Float64Array(values.length).fill(NaN), new Float64Array(window)];
  let [total, seen] = [0, 0];
  for (let at = 0; at < values.length; at++) {
    const value = values[at] ?? NaN;
    if (!Number.isFinite(value)) continue;
    const slot = seen++ % window;
    const dropped = recent[slot] ?? 0;
    recent[slot] = value;
    total += value - dropped;
    // A huge value that leaves the window takes the small ones' digits with it, so they are added up afresh.
    if (Math.abs(dropped) > 1e6 * Math.abs(total)) total = recent.reduce((sum, next) => sum + next, 0);
    means[at] = total / Math.min(seen, window);
  }
  return { steps, values: means };
}

/** At each step that any member has, over the members that have it. */
function meanAndSpread(members: Series[]): { centre: Series; spread: Series } {
  const [steps, means, spreads]: [number[], number[], number[]] = [[], [], []];
  const next = new Uint32Array(members.length);
  for (;;) {
    const step = members.reduce(
      (least, member, index) => Math.min(least, member.steps[next[index] ?? 0] ?? Infinity),
      Infinity,
    );
    if (step === Infinity) break;
    let [count, mean, squares] = [0, 0, 0];
    members.forEach((member, index) => {
      const at = next[index] ?? 0;
      if (member.steps[at] !== step) return;
      next[index] = at + 1;
      const value = member.values[at] ?? NaN;
      if (!Number.isFinite(value)) return;
      const gap = value - mean;
      mean += gap / ++count;
      squares += gap * (value - mean);
    });
    steps.push(step);
    means.push(count > 0 ? mean : NaN);
    spreads.push(count > 1 ? Math.sqrt(squares / (count - 1)) : count > 0 ? 0 : NaN);
  }
  const at = Float64Array.from(steps);
  return {
    centre: { steps: at, values: Float64Array.from(means) },
    spread: { steps: at, values: Float64Array.from(spreads) },
  };
}

/** Keeps the lowest and the highest point of each stretch, so no spike is lost, and a point beyond each end of the range. */
export function thin(
  { steps, values }: Series,
  { range, points }: Pick<ChartQuery, "range" | "points">,
): Flat {
  const first = range ? Math.max(0, lowerBound(steps, range[0]) - 1) : 0;
  const last = range ? lowerBound(steps, range[1]) : Infinity;
  const end = Math.min(steps.length, last + (steps[last] === range?.[1] ? 2 : 1));
  const stretch = end - first <= points ? 1 : Math.ceil((2 * (end - first)) / points);
  const flat: Flat = [];
  let kept = -1;
  const keep = (at: number): void => {
    if (at > kept && Number.isFinite(values[at])) flat.push(steps[(kept = at)] ?? 0, values[at] ?? 0);
  };
  for (let start = first; start < end; start += stretch) {
    const stop = Math.min(end, start + stretch);
    const { low, high } = extremes(values, start, stop);
    if (start === first) keep(first);
    keep(Math.min(low, high));
    keep(Math.max(low, high));
    if (stop === end) keep(end - 1);
  }
  return flat;
}
