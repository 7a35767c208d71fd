import { countWhere } from "../../lib/collections";
import { UserError } from "../../lib/errors";
import { decodeLine } from "../../lib/formats/json-lines";
import { JsonStream, type StreamedValue, UnfinishedJsonError } from "../../lib/formats/json-stream";
import { membersOf } from "../../lib/formats/raw-json";
import { fileIdentitySync } from "../../lib/io/cache";
import { plainChunks, sniffText } from "../../lib/io/plain-text";
import { plural } from "../../lib/text";
import type { Container, ScanOptions } from "./container";
import { JSON_LINES } from "./json-lines";
import { checksumOf } from "./line-kernel";

/** One JSON object with its rows in a list, such as `{"model": …, "results": […]}`. It is streamed. */

const MAX_DEPTH = 2;
const SNIFF_BYTES = 100;
const KEPT_FILES = 100;
// Another list holds rows too if its first object has this fraction of the first row's keys.
const LEAST_SHARED_KEYS = 0.75;
const SHOWN_LISTS = 5;

interface FoundList {
  path: string[];
  items: number;
  bytes: number;
  isChat: boolean;
  /** Those of its first object. */
  keys: string[];
}

/** Key paths. */
interface Layout {
  rows: string[];
  /** Other lists with much the same columns, such as a second split or the failures. */
  similar: string[][];
}

const known = new Map<string, Layout | null>();

export const JSON_OBJECT: Container = {
  unit: "row",

  async scan(file, { signal, onProgress }, onRecord) {
    const { rows = [], similar = [] } = (await layoutOf(file)) ?? {};
    const checksums = new Set<number>();
    let line = 0;
    await visitList(file, rows, { signal, onProgress }, ({ offset, length, bytes }) => {
      const checksum = bytes ? checksumOf(bytes) : 0;
      if (similar.length > 0) checksums.add(checksum);
      onRecord({ line: ++line, offset, length }, bytes && decodeLine(bytes), checksum);
    }).catch((error: unknown) => {
      if (!(error instanceof UnfinishedJsonError)) throw error;
      throw new UserError(
        `${file} is truncated, or row ${line + 1} has an unclosed quote or bracket. Get a complete copy, or fix that row.`,
      );
    });
    const unread = await listsWithOtherRows(file, similar, checksums, signal);
    if (unread.length === 0) return {};
    const more =
      unread.length > SHOWN_LISTS ? `, and ${plural(unread.length - SHOWN_LISTS, "more list")}` : "";
    throw new UserError(
      `${file} has rows in several lists. Only "${rows.join(".")}" was read, and not ${unread.slice(0, SHOWN_LISTS).join(", ")}${more}. Save the rows that you want as one list.`,
    );
  },

  open: (file, signal) => JSON_LINES.open(file, signal),
};

function visitList(
  file: string,
  path: string[],
  options: Pick<ScanOptions, "signal" | "onProgress">,
  onItem: (item: StreamedValue) => void,
): Promise<void> {
  return JsonStream.over(plainChunks(file, options), async (stream) => {
    for (const wanted of path)
      for await (const key of stream.keys()) {
        if (key === wanted) break;
        await stream.skip();
      }
    for await (const item of stream.items()) onItem(item);
  });
}

/**
 * Describes each list with a row that was not read. Joining them could mix splits or models. A list that only repeats
 * some of the rows, as a list of mistakes does, loses nothing.
 */
async function listsWithOtherRows(
  file: string,
  paths: string[][],
  read: Set<number>,
  signal: AbortSignal,
): Promise<string[]> {
  if (paths.length === 0) return [];
  const counts = new Map(paths.map((path) => [JSON.stringify(path), 0]));
  await visitLists(file, signal, (path, { bytes }) => {
    const key = JSON.stringify(path);
    const count = counts.get(key);
    if (count !== undefined && !(bytes && read.has(checksumOf(bytes)))) counts.set(key, count + 1);
  });
  return paths.flatMap((path) => {
    const count = counts.get(JSON.stringify(path));
    return count ? `"${path.join(".")}" (${plural(count, "row")})` : [];
  });
}

/** The key path to the largest list of objects. Null if the object is itself a row, as in JSON lines. */
export async function pathOfRows(file: string): Promise<string[] | null> {
  return (await layoutOf(file))?.rows ?? null;
}

async function layoutOf(file: string): Promise<Layout | null> {
  const identity = fileIdentitySync(file);
  let layout = known.get(identity);
  if (layout === undefined) {
    layout = await findLayout(file);
    if (known.size >= KEPT_FILES) known.clear();
    known.set(identity, layout);
  }
  return layout;
}

async function findLayout(file: string): Promise<Layout | null> {
  const lists: FoundList[] = [];
  let current: { path: string[]; list: FoundList | null } | undefined;
  const isOneObject = await visitLists(file, undefined, (path, { bytes, length }) => {
    if (current?.path !== path) {
      current = { path, list: listStartingWith(path, bytes?.toString()) };
      if (current.list) lists.push(current.list);
    }
    if (!current.list) return;
    current.list.items++;
    current.list.bytes += length;
  });
  // A truncated first line of JSON lines is also unterminated, but it is not indented.
  if (!(isOneObject ?? /^\s*\{\s*\n/.test(await sniffText(file, SNIFF_BYTES)))) return null;
  if (lists.some(({ path, isChat }) => isChat && path.length === 1)) return null;
  const [largest] = lists
    .filter(({ path, items, isChat }) => items > 1 && !isChat && path.at(-1) !== "tools")
    .sort((one, other) => other.bytes - one.bytes);
  if (!largest) return null;
  const least = largest.keys.length * LEAST_SHARED_KEYS;
  const similar = lists.filter(
    (list) => list !== largest && countWhere(list.keys, (key) => largest.keys.includes(key)) >= least,
  );
  return { rows: largest.path, similar: similar.map(({ path }) => path) };
}

/** Null unless the first item is an object. */
function listStartingWith(path: string[], item: string | undefined): FoundList | null {
  const first = membersOf(item);
  const isChat = (first.has("role") && first.has("content")) || (first.has("from") && first.has("value"));
  return first.size === 0 ? null : { path, items: 0, bytes: 0, isChat, keys: [...first.keys()] };
}

/** A list's items all get the same `path` array. Returns whether the file is one object, or null if it is truncated. */
function visitLists(
  file: string,
  signal: AbortSignal | undefined,
  onItem: (path: string[], item: StreamedValue) => void,
): Promise<boolean | null> {
  const visit = async (stream: JsonStream, above: string[]): Promise<void> => {
    for await (const key of stream.keys()) {
      const path = [...above, key];
      if (path.length < MAX_DEPTH && (await stream.next()) === "{") await visit(stream, path);
      else for await (const item of stream.items()) onItem(path, item);
    }
  };
  return JsonStream.over(plainChunks(file, { signal }), async (stream) => {
    await visit(stream, []);
    return (await stream.next()) === null;
  }).catch((error: unknown) => {
    if (!(error instanceof UnfinishedJsonError)) throw error;
    return null;
  });
}
