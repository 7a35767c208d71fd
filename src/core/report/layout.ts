import { figure, grouped, oneLine } from "../../lib/text";
import type { IntervalChart, LineChart, Table } from "./model";

/** Layout helpers shared by the HTML and Markdown renderers. */

export type Range = [low: number, high: number];

export const REDACTION_NOTICE =
  "Text that looks like a secret is replaced with a marker, and home folders with ~.";

export function numericColumns({ columns, rows }: Table): boolean[] {
  return columns.map(
    (_, at) => at > 0 && rows.every((row) => /^(?:[-+–▲▼\d.,%e ]|to|of)*$/.test(row[at] ?? "")),
  );
}

export function describeOmitted(omitted: number = 0): string {
  return omitted === 0 ? "" : `And ${grouped(omitted)} more, omitted to keep the report small.`;
}

/** The range always has a non-zero width, so it is safe to divide by. */
export function rangeOf(values: number[]): Range {
  const finite = values.filter(Number.isFinite);
  const low = finite.reduce((least, value) => Math.min(least, value), Infinity);
  const high = finite.reduce((most, value) => Math.max(most, value), -Infinity);
  if (finite.length === 0) return [0, 1];
  const room = Math.abs(low) / 10 || 0.5;
  return high - low > 1e-9 * Math.abs(high) ? [low, high] : [low - room, high + room];
}

export function intervalRange({ rows, references = [] }: IntervalChart): Range {
  return rangeOf([
    0,
    ...[...rows, ...references].map(({ value }) => value),
    ...rows.flatMap((row) => row.interval ?? []),
  ]);
}

export function formatValue(value: number, isShare: boolean = false): string {
  return isShare ? `${figure(Number((100 * value).toPrecision(3)))}%` : figure(value);
}

/** Downsamples by averaging equal-sized bins, so that a long curve keeps its shape. */
export function thinned(points: LineChart["series"][number]["points"], most: number): typeof points {
  const size = Math.ceil(points.length / most);
  if (size <= 1) return points;
  return Array.from({ length: Math.ceil(points.length / size) }, (_, at) => {
    const own = points.slice(at * size, (at + 1) * size);
    const meanOf = (key: "step" | "value"): number =>
      own.reduce((total, point) => total + point[key], 0) / own.length;
    return { step: meanOf("step"), value: meanOf("value") };
  });
}

/** Elides the middle, since run names often differ only at the end. */
export function shortLabel(text: string, limit: number): string {
  const characters = Array.from(oneLine(text));
  const half = Math.floor((limit - 1) / 2);
  return (
    characters.length <= limit ? characters : [...characters.slice(0, half), "…", ...characters.slice(-half)]
  ).join("");
}
