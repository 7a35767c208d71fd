import { displayPath } from "../../lib/paths";
import { grouped, plural } from "../../lib/text";
import { type Finding, finding, firstFew, placeAt } from "../findings/finding";
import { MAX_TEXT_BYTES } from "./formats/plain-line";
import { hasRows, type History } from "./history";
import { type Log, MAX_KEYS } from "./log/log";
import { timelineOf } from "./log/timeline";

/** Reports the parts of a run's files that could not be parsed. */

const CUT =
  "This line is truncated, so its last values are missing. W&B truncates long lines in output.log. Open the run's folder instead: its .wandb file has every value.";

/** The files of a run that has no row at all. */
export function emptyFiles(history: History): string[] {
  return hasRows(history) ? [] : history.logs.map(({ file }) => file);
}

export function skippedFindings(history: History): Finding[] {
  return history.logs.flatMap((log) => findingsOf(log, skippedLinesOf(history, log)));
}

/** Ignores console lines whose steps a more precise record covers, since nothing is lost. */
export function skippedLinesOf({ replacedUntil }: History, { file, skippedLines }: Log): Uint32Array {
  return skippedLines.view().filter((line) => line >= (replacedUntil?.get(file) ?? 0));
}

/** One note for each log with evaluations that were left out because their step is unclear. */
export function unplacedRemarks({ logs }: History): string[] {
  return logs.flatMap((log) => {
    const { unplacedRows: rows } = timelineOf(log);
    if (rows[0] === undefined) return [];
    const place = `${displayPath(log.file)}:${log.lines.view()[rows[0]]}`;
    return `Did not read ${plural(rows.length, "evaluation line")} with no clear step, starting at ${place}. Print the step in each line.`;
  });
}

function findingsOf(log: Log, lines: Uint32Array): Finding[] {
  const message = !log.hasLines
    ? "A record has an invalid checksum, and was skipped."
    : "This line looks like a row of metrics, but is truncated or garbled, and was skipped.";
  const badLines = firstFew(
    Array.from(lines.subarray(0, 30), (line) =>
      finding("bad-line", placeAt(log.file, line), log.cutLines.view().includes(line) ? CUT : message),
    ),
    lines.length,
  );
  const long = `This line is over ${MAX_TEXT_BYTES / 1e6} MB, so only its end was read. Print long output to a separate file.`;
  badLines.push(
    ...firstFew(
      Array.from(log.longLines.view(), (line) => finding("bad-line", placeAt(log.file, line), long)),
    ),
  );
  if (!log.isFull) return badLines;
  const full = `This log has reached the limit of ${grouped(MAX_KEYS)} keys. Further keys, and dicts that contain them, are skipped. Print rollouts to a separate file.`;
  return [finding("bad-file", placeAt(log.file), full), ...badLines];
}

export function noMetrics(file: string): string {
  return /\.[ct]sv$/i.test(file)
    ? "This table is neither a log nor a run manifest. A log needs a step column and a metric column, such as step and loss. A manifest needs the columns variant and train_log."
    : "This file has no metrics in a format that Rollscope recognises. Check that it is the trainer's log.";
}
