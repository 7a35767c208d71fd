import { stat } from "node:fs/promises";
import { crc32 } from "node:zlib";
import { version } from "../../../package.json";
import { cacheFile, isCached, writeCached } from "../../lib/io/cache";
import { isStoredPlain, plainChunks, plainStart, readRange } from "../../lib/io/plain-text";
import { stampOf } from "../../lib/io/range-file";
import { parserFor } from "./formats/formats";
import { TextParser } from "./formats/text";
import { countTrainingRows, hasRows, historyOfLog } from "./history";
import { Log } from "./log/log";
import { signalKeys } from "./signal-keys";

/** Recognises a training log by its content, wherever its rows are in the file. */

export interface Sniffed {
  format: string;
  /** The run names, for a table that contains several runs. */
  parts?: string[];
  runName?: string;
  /** A binary log has a learning rate or a gradient norm. */
  hasUpdates?: true;
}

export const SNIFF_BYTES = 192_000;
// A file with a longer line, or with a long run of zero bytes, is not a console log.
const HOLE = Buffer.alloc(1 << 16);
const MAX_LINE_BYTES = 16_000_000;
// For a file this large, a negative result is worth caching on disk.
const CACHED_BYTES = 32_000_000;
const MAY_BE_LOG = /loss|reward|step|iter|epoch/i;
const MAY_HAVE_ROWS =
  /(?:steps?|iter(?:ation)?s?|epoch|batch|update)(?:['"]?[ :=#[(]{1,27}\d|[\t,])|(?:loss|reward)['"]: ?['"]?[-\dnN]/i;
const CHECKED_BYTES = 1 << 14;
const MAX_REMEMBERED = 200_000;

interface Known {
  stamp: string;
  found: Sniffed | null;
  /**
   * How far the file was searched, and the CRC of the bytes just before. If the file only grew, the search resumes
   * there.
   */
  searched: number;
  crc: number | null;
}

const known = new Map<string, Known>();

/** Null unless it is a training log. An unchanged file is not read again. */
export async function sniffLog(file: string): Promise<Sniffed | null> {
  const stats = await stat(file);
  const stamp = stampOf(stats);
  const before = known.get(file);
  if (before?.stamp === stamp) return before.found;
  const isPlain = await isStoredPlain(file);
  const start = await plainStart(file, isPlain ? Math.min(stats.size, SNIFF_BYTES) : SNIFF_BYTES);
  const head = parseWindow(file, start, start);
  let found = classify(head);
  let crc = null;
  if (!found && start.length >= SNIFF_BYTES) {
    if (isPlain && head.hasLines)
      found = classify(
        parseWindow(file, start, await readRange(file, stats.size - SNIFF_BYTES, SNIFF_BYTES)),
      );
    crc = await crcBefore(file, stats.size);
    const hasGrown =
      before?.found === null &&
      before.crc !== null &&
      before.crc === (await crcBefore(file, before.searched));
    const from = hasGrown && isPlain && head.hasLines ? Math.max(0, before.searched - SNIFF_BYTES) : 0;
    if (!found && !isDataset(file, start))
      found = await searchOnce(file, stamp, stats.size - from, () => search(file, start, from));
  }
  if (known.size >= MAX_REMEMBERED) known.clear();
  known.set(file, { stamp, found, searched: stats.size, crc });
  return found;
}

async function crcBefore(file: string, offset: number): Promise<number> {
  return crc32(await readRange(file, Math.max(0, offset - CHECKED_BYTES), Math.min(offset, CHECKED_BYTES)));
}

/**
 * A JSONL file or table with no metric rows at its start has none later. JSON logger output is an exception: it is a
 * console.
 */
function isDataset(file: string, start: Buffer): boolean {
  if (/\.[ct]sv(\.gz|\.zst)?$/i.test(file)) return true;
  return (
    /\.(jsonl|ndjson)(\.gz|\.zst)?$/i.test(file) &&
    /^\W{0,4}\{(?![^\n]{0,300}"(message|msg)": ?")/.test(start.toString("latin1", 0, 400))
  );
}

function parseWindow(file: string, start: Buffer, bytes: Buffer): Log {
  const log = new Log(file);
  const parser = parserFor(log, start);
  if (log.hasLines && !MAY_BE_LOG.test(bytes.toString("latin1"))) return log;
  parser.readRest(bytes.subarray(parser.read(bytes)), true);
  return log;
}

async function searchOnce(
  file: string,
  stamp: string,
  bytes: number,
  run: () => Promise<Sniffed | null>,
): Promise<Sniffed | null> {
  const entry = bytes > CACHED_BYTES ? cacheFile("no-log", [version, file, stamp]) : null;
  if (entry && (await isCached(entry))) return null;
  const found = await run();
  if (entry && !found) await writeCached(entry, "");
  return found;
}

/** Reads until the format is certain. Text with nothing resembling a row is not even split into lines. */
async function search(file: string, start: Buffer, from: number): Promise<Sniffed | null> {
  const log = new Log(file);
  const parser = parserFor(log, start);
  let rest: Buffer = Buffer.alloc(0);
  let rowsAtLastCheck = 0;
  for await (const chunk of plainChunks(file, { start: from })) {
    if (log.hasLines && chunk.subarray(-HOLE.length).equals(HOLE)) break;
    const bytes = Buffer.concat([rest, chunk]);
    const hasNoRowText =
      parser instanceof TextParser &&
      !MAY_HAVE_ROWS.test(bytes.toString("latin1", Math.max(0, rest.length - 100)));
    const lineEnd = Math.max(bytes.lastIndexOf("\n"), bytes.lastIndexOf("\r")) + 1;
    rest = bytes.subarray(
      hasNoRowText && !MAY_HAVE_ROWS.test(rest.toString("latin1", 0, SNIFF_BYTES))
        ? lineEnd
        : parser.read(bytes),
    );
    if (rest.length > MAX_LINE_BYTES) break;
    if (log.kinds.length <= 2 * rowsAtLastCheck) continue;
    rowsAtLastCheck = log.kinds.length;
    const found = classify(log);
    if (found) return found;
  }
  parser.readRest(rest, true);
  return classify(log);
}

function classify(log: Log): Sniffed | null {
  const parts = [...log.parts].filter(([, { kinds }]) => kinds.length > 0);
  const format = log.format ?? parts[0]?.[1].format;
  if (!format) return null;
  if (parts.length > 0) return { format, parts: parts.map(([name]) => name) };
  const history = historyOfLog(log);
  // An event file may contain only a run's last evaluation.
  if (!log.hasLines) {
    const hasUpdates = (["learning_rate", "grad_norm"] as const).some(
      (signal) => signalKeys(history, signal).length > 0,
    );
    return hasRows(history)
      ? { format, runName: log.runName ?? undefined, hasUpdates: hasUpdates || undefined }
      : null;
  }
  // A table of scored samples has rewards too, but no step, no epoch and no loss.
  const isOfSteps =
    log.loggedSteps.view().some(Number.isFinite) ||
    ["epoch", "loss"].some((name) => log.columns.get(name)?.rows.length);
  // A single line with a step and a loss may just be a note.
  const isNote = log.shapes.every(({ text }) => text && !text.isKnownTrainer) && log.kinds.length < 2;
  return isOfSteps && !isNote && countTrainingRows(history) > 0 ? { format } : null;
}
