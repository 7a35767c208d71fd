import type { Finding } from "../core/findings/finding";
import { BIN_KEYS, binsOf, binsTable, DEFAULT_BIN_SIZE } from "../core/training/bins";
import { noMetrics, skippedFindings } from "../core/training/check";
import { healthOf } from "../core/training/health";
import type { HealthLimits } from "../core/training/health-limits";
import { ROLE } from "../core/training/log/keys";
import { KIND, type Log } from "../core/training/log/log";
import { stepsOf } from "../core/training/log/steps";
import { LogStore } from "../core/training/log/store";
import type { TrainingRun } from "../core/training/run";
import { nameApart, readLogs, runsAt, summarize } from "../core/training/runs";
import type { Candidate } from "../core/training/views";
import { describeRun } from "../core/training/wording";
import { describeError } from "../lib/errors";
import { formatCell, toCsv } from "../lib/formats/tables";
import { displayPath } from "../lib/paths";
import { joinParts, oneLine, plural } from "../lib/text";
import { limitsFrom } from "./arguments";
import { findingJson, findingLine, safeJson, type Terminal } from "./terminal";

export interface MetricsFlags {
  binSize?: number;
  json?: boolean;
  csv?: boolean;
  limit?: string[];
}

type ReadRun = TrainingRun & { read: Log[]; candidates: { candidates: Candidate[]; findings: Finding[] } };

const SHOWN_BINS = 20;

export async function metrics(terminal: Terminal, paths: string[], flags: MetricsFlags): Promise<void> {
  const { binSize = DEFAULT_BIN_SIZE } = flags;
  const limits = limitsFrom(flags.limit);
  const store = new LogStore({ maxValues: Infinity, isFinal: true });
  const runs: ReadRun[] = [];
  for (const path of paths) {
    try {
      for (const found of await runsAt(store, path, process.cwd())) {
        for (const finding of found.findings)
          terminal[finding.code === "bad-file" ? "fail" : "note"](findingLine(finding));
        for (const run of found.runs)
          runs.push({
            ...run,
            read: await readLogs(store, run.logs),
            candidates: await candidatesOf(run.variant),
          });
      }
    } catch (error) {
      terminal.fail(describeError(error, path));
    }
  }
  nameApart(runs);
  for (const { read, variant, candidates } of runs) {
    for (const { file, kinds } of read)
      if (kinds.length === 0) terminal[variant ? "note" : "fail"](`${displayPath(file)}: ${noMetrics(file)}`);
    for (const finding of [...read.flatMap(skippedFindings), ...candidates.findings])
      terminal.note(findingLine(finding));
  }

  if (flags.json) await printJson(terminal, runs, binSize, limits);
  else if (flags.csv) {
    for (const { name, read } of runs)
      if (read.some((log) => stepsOf(log).source === "estimated"))
        terminal.note(`The steps of ${name} are estimated.`);
    terminal.write(
      "stdout",
      toCsv(
        binsTable(
          runs.map(({ name, read }) => ({ name: oneLine(name), logs: read })),
          binSize,
        ),
      ),
    );
  } else for (const run of runs) await printRun(terminal, run, binSize, limits);
}

async function printRun(
  terminal: Terminal,
  { name, read, variant }: ReadRun,
  binSize: number,
  limits: HealthLimits,
): Promise<void> {
  const summary = summarize(read);
  const { accuracy } = await evaluationOf(variant);
  const counts = `${plural(summary.trainingRows, "training row")}, ${summary.validationRows} of validation`;
  terminal.print(
    oneLine(
      joinParts([name, describeRun(summary), counts, accuracy !== undefined && `eval accuracy ${accuracy}`]),
    ),
  );
  const bins = binsOf(read, binSize);
  const shown = bins.filter((_, at) => (bins.length - 1 - at) % Math.ceil(bins.length / SHOWN_BINS) === 0);
  const columns = [...BIN_KEYS.keys()]
    .filter((at) => bins.some(({ values }) => values[at] !== null))
    .slice(0, 6);
  const rows = shown.map(({ step, values }) => [
    "",
    String(step),
    ...columns.map((at) => formatCell(values[at] ?? null)),
  ]);
  if (columns.length > 0)
    terminal.printTable([["", "step_bin", ...columns.map((at) => BIN_KEYS[at] ?? "")], ...rows], [1]);
  if (shown.length < bins.length)
    terminal.print(`  ${shown.length} of ${bins.length} bins. --csv gives them all.`);
  const { troubles, unchecked } = healthOf(read, limits);
  for (const trouble of troubles) terminal.print(`  ${findingLine(trouble)}`);
  if (unchecked.length > 0 && read.length > 0)
    terminal.print(`  Not checked, for lack of their metrics: ${unchecked.join(", ")}.`);
  terminal.print();
}

async function candidatesOf(variant: TrainingRun["variant"]): Promise<ReadRun["candidates"]> {
  return variant
    ? (await import("../core/training/experiment/candidates")).readCandidates(variant.candidateLogs)
    : { candidates: [], findings: [] };
}

async function evaluationOf(variant: TrainingRun["variant"]): Promise<{ accuracy?: number }> {
  return variant?.evalLog
    ? (await import("../core/training/experiment/eval-log")).readEvalLog(variant.evalLog)
    : {};
}

/** A row a line, as it goes, since a long log's rows would not fit in one string. */
async function printJson(
  terminal: Terminal,
  runs: ReadRun[],
  binSize: number,
  limits: HealthLimits,
): Promise<void> {
  const write = (text: string): void => terminal.write("stdout", text);
  const list = (key: string, items: Iterable<unknown>): void => {
    let [text, separator] = [`,\n"${key}": [`, "\n"];
    for (const item of items) {
      [text, separator] = [text + separator + safeJson(item), ",\n"];
      if (text.length > 1 << 16) text = (write(text), "");
    }
    write(`${text}]`);
  };
  write('{"runs": [');
  for (const [index, { name, read, variant, logs, candidates }] of runs.entries()) {
    const [summary, health] = [summarize(read), healthOf(read, limits)];
    const { tally } = await import("../core/training/experiment/candidates");
    const head = {
      name,
      files: logs,
      steps_estimated: summary.stepSource === "estimated",
      launches: summary.launches,
      skipped_lines: summary.skippedLines,
      eval: await evaluationOf(variant),
      candidates: tally(candidates.candidates),
      findings: [
        ...health.troubles.map((trouble) => ({ ...findingJson(trouble), step: trouble.from })),
        ...read.flatMap(skippedFindings).map(findingJson),
      ],
    };
    write(`${index > 0 ? "," : ""}\n${safeJson(head).slice(0, -1)}`);
    list("train", rowsOf(read, KIND.training));
    list("validation", rowsOf(read, KIND.validation));
    const bins = binsOf(read, binSize).map(({ step, values, nonFinite }) => ({
      step_bin: step,
      ...Object.fromEntries(BIN_KEYS.map((key, at) => [key, values[at]])),
      non_finite: nonFinite,
    }));
    list("bins", bins);
    write("}");
  }
  write("]}\n");
}

/** A row that is of both kinds gives each its own keys. */
function* rowsOf(logs: Log[], kind: number): Generator {
  for (const log of logs) {
    const [{ ofRow }, lines] = [stepsOf(log), log.lines.view()];
    const cursors = [...log.columns.values()]
      .filter(({ rows }) => rows.length > 0)
      .map((column) => ({ column, rows: column.rows.view(), values: column.values.view(), at: 0 }));
    for (const [row, own] of log.kinds.view().entries()) {
      const values: [string, number | string][] = [];
      for (const cursor of cursors) {
        if (cursor.rows[cursor.at] !== row) continue;
        const value = cursor.values[cursor.at++] ?? NaN;
        const isOthers =
          own !== kind && Boolean(cursor.column.role & ROLE.validation) !== (kind === KIND.validation);
        if (!isOthers) values.push([cursor.column.name, Number.isFinite(value) ? value : String(value)]);
      }
      if (own & kind) yield { step: ofRow[row], line: lines[row], values: Object.fromEntries(values) };
    }
  }
}
