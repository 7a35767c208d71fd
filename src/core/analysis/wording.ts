import { unseenShare } from "../../lib/stats/basic";
import type { Interval } from "../../lib/stats/bootstrap";
import { capitalized, grouped, joinParts, plural, signed } from "../../lib/text";
import { formatReward } from "../rollouts/wording";
import type { Cell, Compared, Comparison, Measure, Pairing, WeakSpots } from "./views";
import type { Pooled } from "../rollouts/analysis-figures";
import type { Split } from "../rollouts/log-hints";

/** Text for comparisons and weak spots, shared by the viewer and the command line. */

/** With fewer tasks than this, an interval is unreliable. */
export const MIN_TASKS = 10;

/** A gate fails unless this percentage of the baseline's tasks is paired. */
export const MIN_PAIRED_PERCENT = 95;

/** Lengths and token counts need no decimals. */
export function formatDifference(value: number, decimals: number = 3): string {
  return signed(value, Math.abs(value) >= 100 ? 0 : decimals);
}

export function describeInterval(
  interval: Interval | null,
  format: (end: number) => string = (end) => formatDifference(end),
): string {
  return interval ? interval.map(format).join(" to ") : "–";
}

/** The words of a note that a view links to the failed rollouts. */
export const FIND_FAILURES = "search for flag:failed";

const ADDS = "Adds";
const STANDS_OUT = "Stands out";

/** The heading of the column that counts attempts. */
export function countColumn({ noun }: Pick<WeakSpots, "noun">): string {
  return `${capitalized(noun)}s`;
}

/** The columns that a narrow table can leave out. */
export function minorColumns({ figure, slices, noun }: WeakSpots): string[] {
  const standsOut = slices.some(({ cells }) => cells.some((cell) => cell.standsOut));
  return [
    countColumn({ noun }),
    ADDS,
    ...(standsOut ? [] : [STANDS_OUT]),
    ...figure.beside.map(({ label }) => label),
  ];
}

export function cellColumns({ figure, noun }: WeakSpots): string[] {
  const beside = figure.beside.map(({ label }) => label);
  return ["Tasks", countColumn({ noun }), ...beside, figure.label, figure.intervalLabel, ADDS, STANDS_OUT];
}

export function cellTexts({ figure }: WeakSpots, cell: Cell): string[] {
  const format = (value: number): string => (figure.isSigned ? signed(value, 3) : formatReward(value));
  const scores = figure.beside.map(({ key }) => formatReward(cell.others[key] ?? null));
  return [
    grouped(cell.tasks),
    grouped(cell.attempts),
    ...scores,
    format(cell.value),
    describeInterval(cell.interval, format),
    format(cell.contribution),
    cell.standsOut ?? "",
  ];
}

/** Follows a question that only one side fails. */
export function describeReversed(reversed: number | null): string {
  return reversed ? ` (the other way round in ${reversed})` : "";
}

export function weakSpotsVerdict(table: WeakSpots): string {
  const { slices, unrecorded } = table;
  if (unrecorded.length === 0) return describeTests(table);
  return joinParts(
    [`These rollouts have no ${unrecorded.join(" or ")}.`, slices.length > 0 && describeTests(table)],
    " ",
  );
}

function describeTests(table: WeakSpots): string {
  const { slices, tested } = table;
  const found = slices.flatMap(({ by, cells }) =>
    cells.flatMap(({ name, standsOut }) => (standsOut ? `${by} "${name}" is ${standsOut}` : [])),
  );
  if (tested === 0) return `Nothing could be tested, since ${whyUntested(table)}.`;
  const basis = `after Bonferroni correction for the ${plural(tested, "slice")} tested`;
  return found.length === 0
    ? `Nothing stands out, ${basis}. The differences between slices may all be noise.`
    : `Compared with the rest, ${basis}: ${found.join("; ")}.`;
}

function whyUntested({ slices, overall, noun }: WeakSpots): string {
  const needed = `${MIN_TASKS} tasks in it and ${MIN_TASKS} outside it`;
  if (overall.tasks < MIN_TASKS || overall.attempts < 2 * MIN_TASKS)
    return `there ${overall.tasks === 1 ? "is" : "are"} only ${plural(overall.tasks, "task")}: a slice needs ${needed}`;
  if (slices.length === 0) return `these ${noun}s have none of the fields that are sliced by default`;
  return slices.every(({ cells }) => cells.every(({ attempts }) => attempts === overall.attempts))
    ? `all ${plural(overall.attempts, noun)} are in the same slice, which leaves nothing to compare it with`
    : `no slice has ${needed}`;
}

export function describeOmitted({ slices }: WeakSpots): string[] {
  return slices.flatMap(({ by, cells, omitted }) =>
    omitted === 0
      ? []
      : `Only the ${cells.length} most common of the ${grouped(cells.length + omitted)} values of ${by} are listed.`,
  );
}

export const SPLIT_WORDS: Record<Split, string> = { train: "training", validation: "validation" };

/** Null where neither run is a training run. */
export function describeCompared({ compared }: Pick<Comparison, "compared">): string | null {
  if (compared.every(({ split, steps }) => split === null && steps === null)) return null;
  const [first, second] = compared.map(describeRollouts) as [string, string];
  return first === second
    ? `Compared: ${first} in both runs.`
    : `Compared: ${first} in the first run, and ${second} in the second.`;
}

export function describeRollouts({ split, steps }: Compared): string {
  return joinParts(
    [
      split ? `the ${SPLIT_WORDS[split]} rollouts` : "all rollouts",
      steps &&
        (steps.first === steps.last ? `of step ${steps.first}` : `of steps ${steps.first} to ${steps.last}`),
    ],
    " ",
  );
}

/** One pairing per environment with paired tasks, or else the comparison itself. */
export function pairingsOf<Task>(comparison: Comparison<Task>): Pairing<Task>[] {
  return comparison.environments.length > 0 ? comparison.environments : [comparison];
}

export const MEASURE_COLUMNS = [
  "",
  "First",
  "Second",
  "Difference",
  "95% interval",
  "Wins",
  "Ties",
  "Losses",
];

export const METRIC_COLUMNS = ["Metric", ...MEASURE_COLUMNS.slice(1, 5), "Higher", "Same", "Lower"];

export const METRICS_CAVEAT =
  "These intervals are not corrected for the number of metrics, so about 1 in 20 excludes zero by chance.";

const METRIC_LABELS = new Map([
  ["reply.length", "reply.length (characters)"],
  ["turns", "turns (replies)"],
  ["reply.calls", "reply.calls (tool calls)"],
]);

export function metricLabel(name: string): string {
  return METRIC_LABELS.get(name) ?? name;
}

export const BENCHMARK_COLUMNS = ["Benchmark, worst first", ...MEASURE_COLUMNS.slice(1)];

export const BENCHMARKS_CAVEAT =
  "These intervals are not corrected for the number of benchmarks, so about 1 in 20 excludes zero by chance.";

export function measureTexts({
  name,
  first,
  second,
  difference,
  interval,
  wins,
  ties,
  losses,
}: Measure): string[] {
  // Lengths and token counts are shown as whole numbers, so their differences need few decimals.
  const isLarge = Math.max(Math.abs(first), Math.abs(second)) > 100;
  return [
    metricLabel(name),
    formatReward(first),
    formatReward(second),
    formatDifference(difference, isLarge ? 1 : 4),
    describeInterval(interval, (end) => formatDifference(end, isLarge ? 1 : 3)),
    ...[wins, ties, losses].map(grouped),
  ];
}

export function comparisonVerdict({ pairedTasks, unpaired, measures: [headline] }: Pairing<unknown>): string {
  const left =
    unpaired[0] + unpaired[1] > 0 &&
    `${grouped(unpaired[0])} of the first run and ${grouped(unpaired[1])} of the second did not pair`;
  return joinParts(
    [
      `${joinParts([`${plural(pairedTasks, "task")} paired`, left], "; ")}.`,
      headline && judge(headline, pairedTasks),
    ],
    " ",
  );
}

function judge(
  { isSettled, difference, interval, wins, losses, tasksToSettle }: Measure,
  tasks: number,
): string {
  if (isSettled) return `The first is ${difference > 0 ? "ahead" : "behind"}, beyond noise.`;
  const excludesZero = interval !== null && interval[0] * interval[1] > 0;
  if (tasks < MIN_TASKS && (excludesZero || tasksToSettle === null))
    return `${tasks === 1 ? "One task is" : `${tasks} tasks are`} too few to tell: at least ${MIN_TASKS} are needed.`;
  if (excludesZero)
    return `The interval excludes zero, but the sign-flip test does not agree: with ${plural(wins, "win")} and ${plural(losses, "loss", "losses")}, the difference could be chance.`;
  if (wins + losses === 0)
    return `They tie on every task, so the interval has no width. They could still differ on up to ${Math.ceil(100 * unseenShare(tasks))}% of other tasks.`;
  if (tasksToSettle === null) return "Their means are equal.";
  return tasksToSettle <= tasks
    ? "The difference is within noise, since too few tasks differ."
    : `The difference is within noise. Detecting one of this size would take about ${plural(tasksToSettle, "task")}.`;
}

/** Paragraphs. */
export function describePooled({ heading, tasks, margin, interval, correlations, chance }: Pooled): string[] {
  const known = correlations.flatMap((value) => value ?? []);
  const range = [...new Set([Math.min(...known), Math.max(...known)])]
    .map((value) => signed(value, 2))
    .join(" to ");
  const agreement =
    known.length === 0 ? "" : ` The correlation of per-task differences between repeats is ${range}.`;
  const pooled = `${heading} Pooled over ${plural(tasks, "task")}, the margin is ${signed(margin, 3)} (95%: ${describeInterval(interval)}).${agreement}`;
  return chance ? [pooled, chance.description] : [pooled];
}
