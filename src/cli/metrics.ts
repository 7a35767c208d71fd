import {
  type Bin,
  type BinColumn,
  binsAt,
  binsTable,
  binStarts,
  DEFAULT_BIN_SIZE,
  valueBins,
} from "../core/training/bins";
import { healthOf } from "../core/training/health";
import type { HealthLimits } from "../core/training/health-limits";
import { hasRows, type History } from "../core/training/history";
import { phasesOf } from "../core/training/phases";
import { type ReadRun, readTrainingRuns } from "../core/training/read-runs";
import { trainingColumns, type ValidationColumn, validationColumns } from "../core/training/signal-columns";
import { summarize } from "../core/training/summary";
import { describeAllClear, describeGaps, describeRun } from "../core/training/wording";
import { uniqueBy } from "../lib/collections";
import { formatCell } from "../lib/formats/tables";
import { toCsv } from "../lib/formats/csv";
import { joinParts, oneLine, plural } from "../lib/text";
import { limitsFrom, signalsFrom } from "./arguments";
import { findingLine, type Terminal } from "./terminal";

export interface MetricsFlags {
  binSize?: number;
  json?: boolean;
  csv?: boolean;
  limit?: string[];
  signal?: string[];
  key?: string[];
}

const SHOWN_BINS = 20;
const SHOWN_EVALUATIONS = 10;

export async function metrics(terminal: Terminal, paths: string[], flags: MetricsFlags): Promise<void> {
  const { binSize = DEFAULT_BIN_SIZE } = flags;
  const limits = limitsFrom(flags.limit);
  const signals = signalsFrom(flags.signal);
  const { runs, problems } = await readTrainingRuns({ paths, signals, keys: flags.key });
  for (const { problem, isError } of problems)
    terminal[isError ? "fail" : "note"](typeof problem === "string" ? problem : findingLine(problem));

  if (flags.json) (await import("./metrics-json")).printMetricsJson(terminal, runs, binSize, limits);
  else if (flags.csv) {
    for (const { name, read } of runs)
      if (read.stepSource === "estimated") terminal.note(`The steps of ${name} are estimated.`);
    terminal.write(
      "stdout",
      toCsv(
        binsTable(
          runs.map(({ name, read, extra }) => ({ name: oneLine(name), history: read, signals, extra })),
          binSize,
        ),
      ),
    );
  } else for (const run of runs) printRun(terminal, run, binSize, limits);
}

function printRun(
  terminal: Terminal,
  { name, read, signals, extra, evaluation }: ReadRun,
  binSize: number,
  limits: HealthLimits,
): void {
  const summary = summarize(read, signals);
  const { accuracy } = evaluation;
  const counts = `${plural(summary.trainingRows, "training row")}, ${plural(summary.validationRows, "validation row")}`;
  terminal.print(
    oneLine(
      joinParts([name, describeRun(summary), counts, accuracy !== undefined && `eval accuracy ${accuracy}`]),
    ),
  );
  const health = healthOf(read, limits, signals);
  const onsets = health.troubles.flatMap(({ from, isAbandoned }) => (isAbandoned ? [] : from));
  const phases = phasesOf(read);
  for (const [at, phase] of phases.entries()) {
    if (phases.length > 1) terminal.print(`  Phase ${at + 1} of ${phases.length}`);
    const columns = uniqueBy([...trainingColumns(phase, signals), ...extra], (column) => column.name);
    printBins(terminal, phase, binSize, columns, onsets);
    printEvaluations(terminal, phase, validationColumns(phase, signals), onsets);
  }
  const verdict = health.troubles.length > 0 ? health.troubles.map(findingLine) : [describeAllClear(health)];
  const remarks = health.remarks.map((remark) => `Note: ${remark}`);
  if (hasRows(read))
    for (const line of [...verdict, ...remarks, ...describeGaps(health)])
      terminal.print(`  ${oneLine(line)}`);
  terminal.print();
}

/** `onsets` are the steps where findings begin, which are shown whatever the sampling. */
function printBins(
  terminal: Terminal,
  history: History,
  binSize: number,
  columns: BinColumn[],
  onsets: number[],
): void {
  if (columns.length === 0) return;
  const starts = binStarts(history, binSize);
  const kept = new Set(onsets.map((step) => Math.floor(step / binSize) * binSize));
  const shown = binsAt(
    history,
    binSize,
    columns,
    sample(starts, SHOWN_BINS, (start) => kept.has(start)),
  );
  printRows(terminal, "step_bin", columns, shown);
  if (shown.length < starts.length)
    terminal.print(
      `  ${shown.length} of ${starts.length} bins. --csv prints them all, and --key adds a column.`,
    );
}

/** Evaluations get a separate table, since most would fall between the bins that are shown. */
function printEvaluations(
  terminal: Terminal,
  history: History,
  columns: ValidationColumn[],
  onsets: number[],
): void {
  if (columns.length === 0) return;
  const evaluations = valueBins(history, 1, columns);
  const best = columns.flatMap(({ better }, at) => better.map((sign) => bestStep(evaluations, at, sign)));
  const kept = new Set([...best, ...onsets]);
  const shown = sample(evaluations, SHOWN_EVALUATIONS, ({ step }) => kept.has(step));
  printRows(terminal, "step", columns, shown);
  if (shown.length < evaluations.length)
    terminal.print(
      `  ${shown.length} of ${evaluations.length} evaluations, including the best. --json prints them all.`,
    );
}

/** The first step with the column's best value. */
function bestStep(evaluations: Bin[], column: number, sign: 1 | -1): number | undefined {
  const meritOf = (bin: Bin | undefined): number => sign * (bin?.values[column] ?? -sign * Infinity);
  let best: Bin | undefined;
  for (const bin of evaluations) if (meritOf(bin) > meritOf(best)) best = bin;
  return best?.step;
}

/** Picks at most `most` evenly spaced items that end with the last, and any others that must be kept. */
function sample<Item>(items: Item[], most: number, isKept: (item: Item) => boolean): Item[] {
  const every = Math.ceil(items.length / most);
  return items.filter((item, at) => (items.length - 1 - at) % every === 0 || isKept(item));
}

function printRows(terminal: Terminal, axis: string, columns: BinColumn[], bins: Bin[]): void {
  const rows = bins.map(({ step, values, nonFinite }) => [
    "",
    String(step),
    ...columns.map(({ name }, at) => formatCell(values[at] ?? (nonFinite?.[name] ? "NaN" : null))),
  ]);
  if (rows.length > 0)
    terminal.printTable([["", axis, ...columns.map(({ name }) => oneLine(name))], ...rows], [1]);
}
