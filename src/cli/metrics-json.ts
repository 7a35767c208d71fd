import type { Finding } from "../core/findings/finding";
import { BIN_KEYS, binsOf } from "../core/training/bins";
import { skippedFindings } from "../core/training/check";
import type { EvalResult } from "../core/training/experiment/eval-log";
import { healthOf } from "../core/training/health";
import type { HealthLimits } from "../core/training/health-limits";
import { ROLE } from "../core/training/log/keys";
import { KIND, type Log } from "../core/training/log/log";
import { stepsOf } from "../core/training/log/steps";
import type { TrainingRun } from "../core/training/run";
import { summarize } from "../core/training/runs";
import type { Candidate } from "../core/training/views";
import { findingJson, safeJson, type Terminal } from "./terminal";

export interface ReadRun extends TrainingRun {
  read: Log[];
  candidates: { candidates: Candidate[]; findings: Finding[] };
  evaluation: EvalResult;
}

/** A row a line, as it goes, since a long log's rows would not fit in one string. */
export async function printMetricsJson(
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
  const { tally } = await import("../core/training/experiment/candidates");
  write('{"runs": [');
  for (const [index, { name, read, logs, candidates, evaluation }] of runs.entries()) {
    const [summary, health] = [summarize(read), healthOf(read, limits)];

    const head = {
      name,
      files: logs,
      steps_estimated: summary.stepSource === "estimated",
      launches: summary.launches,
      skipped_lines: summary.skippedLines,
      eval: evaluation,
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
