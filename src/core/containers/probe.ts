import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import { builtFile } from "../../lib/built-file";
import { MAX_LINE_BYTES } from "../../lib/formats/json-lines";
import { plainChunks, startsPlain } from "../../lib/io/plain-text";

/** Finds the lines of a JSON-lines file that may contain a phrase, without decoding them. No false negatives. */

export interface ProbedLine {
  number: number;
  /** The offset in the uncompressed text. */
  offset: number;
  /** Valid during the call only. */
  bytes: Buffer;
  /** The next offset at or after `from` where the phrase may be, or -1. */
  next: (from: number) => number;
  /** The line without its long strings, which is quick to check against a schema. Null unless it is valid JSON. */
  outline: () => string | null;
}

/** A range of whole lines in an uncompressed file. */
export interface Part {
  start: number;
  end: number;
}

interface Kernel {
  memory: WebAssembly.Memory;
  nextStop: (start: number, end: number, text: number, length: number) => number;
  outline: (start: number, end: number, out: number, room: number) => number;
}

const LINE_FEED = 10;
const RETURN = 13;
const CLOSING_BRACE = 125;
const PAGE_BYTES = 65_536;
// Small enough to still be in the CPU cache when it is searched.
const CHUNK_BYTES = 1 << 19;
const TEXT_AT = 1024;
const OUTLINE_AT = 2048;
const OUTLINE_BYTES = 1 << 17;
const DATA_AT = OUTLINE_AT + OUTLINE_BYTES;
const SLACK_BYTES = 512;
const BYTES_PER_YIELD = 32 << 20;

let compiled: Promise<WebAssembly.Module> | undefined;
// Each new WebAssembly memory triggers a garbage collection, so one is reused unless a long line has made it large.
const spare: Kernel[] = [];
const MAX_SPARE_BYTES = 32_000_000;

async function loadKernel(): Promise<Kernel> {
  compiled ??= readFile(builtFile("search.wasm")).then((bytes) => WebAssembly.compile(bytes));
  return (await WebAssembly.instantiate(await compiled, {})).exports as Kernel;
}

/** Splits an uncompressed file into parts of about `bytes` bytes, at line boundaries. */
export function partsOf(file: string, bytes: number): Part[] {
  const descriptor = openSync(file, "r");
  const piece = Buffer.alloc(PAGE_BYTES);
  const parts: Part[] = [];
  try {
    const { size } = fstatSync(descriptor);
    for (let start = 0, at = bytes; start < size;) {
      const count = readSync(descriptor, piece, 0, piece.length, at);
      const feed = piece.subarray(0, count).indexOf(LINE_FEED);
      at += feed < 0 ? count : feed + 1;
      if (count > 0 && feed < 0) continue;
      parts.push({ start, end: Math.min(at, size) });
      start = at;
      at = at + bytes;
    }
    return parts;
  } finally {
    closeSync(descriptor);
  }
}

/**
 * Returns the number of line feeds. Lines are counted from the start of the part. A line that does not end with `}`
 * goes to `onBroken` instead, whatever it contains.
 */
export async function probeFile(
  { file, anchor, part }: { file: string; anchor: string; part?: Part },
  signal: AbortSignal,
  onLine: (line: ProbedLine) => void,
  onBroken?: (line: number, isUnterminated: boolean) => void,
): Promise<number> {
  const kernel = spare.pop() ?? (await loadKernel());
  const { memory, nextStop, outline } = kernel;
  let heap: Buffer = Buffer.from(memory.buffer);
  const reserve = (bytes: number): void => {
    if (bytes + SLACK_BYTES <= heap.length) return;
    memory.grow(Math.ceil((2 * bytes - heap.length) / PAGE_BYTES));
    heap = Buffer.from(memory.buffer);
  };
  reserve(DATA_AT + CHUNK_BYTES);
  const text = Buffer.from(anchor).map((byte) => byte | 32);
  heap.set(text, TEXT_AT);

  // `offset` is that of the bytes at `DATA_AT`.
  let number = 1;
  let offset = part?.start ?? 0;
  const lineAt = (start: number, stop: number, end: number): ProbedLine => ({
    number,
    offset: offset + start - DATA_AT,
    bytes: heap.subarray(start, end),
    outline() {
      const length = outline(start, end, OUTLINE_AT, OUTLINE_BYTES);
      return length === 0 ? null : heap.toString("utf8", OUTLINE_AT, OUTLINE_AT + length);
    },
    next(from) {
      const found = start + from <= stop ? stop : nextStop(start + from, end, TEXT_AT, text.length);
      return found < end ? found - start : -1;
    },
  });
  const scan = (end: number, isLast: boolean = false): void => {
    for (let start = DATA_AT; start < end; number++) {
      const stop = nextStop(start, end, TEXT_AT, text.length);
      const lineEnd = heap[stop] === LINE_FEED ? stop : heap.indexOf(LINE_FEED, stop);
      if (onBroken && isBroken(heap, start, lineEnd)) onBroken(number, isLast);
      else if (stop < lineEnd) onLine(lineAt(start, stop, lineEnd));
      start = lineEnd + 1;
    }
  };

  const descriptor = openSync(file, "r");
  let chunks: AsyncGenerator<Buffer> | null = null;
  try {
    const first = part ? 0 : readSync(descriptor, heap, DATA_AT, PAGE_BYTES, 0);
    if (!startsPlain(heap.subarray(DATA_AT, DATA_AT + first))) chunks = plainChunks(file, { signal });
    for (let filled = DATA_AT, sinceTurn = 0; ;) {
      const chunk = chunks && ((await chunks.next()).value as Buffer | undefined);
      reserve(filled + (chunk?.length ?? CHUNK_BYTES));
      const position = offset + filled - DATA_AT;
      const wanted = part ? Math.min(CHUNK_BYTES, part.end - position) : CHUNK_BYTES;
      const count = chunks
        ? (chunk?.copy(heap, filled) ?? 0)
        : readSync(descriptor, heap, filled, wanted, position);
      if (count === 0) {
        const feeds = number - 1;
        heap[filled] = LINE_FEED;
        scan(filled + 1, true);
        return feeds;
      }
      const feed = heap.subarray(filled, filled + count).lastIndexOf(LINE_FEED);
      const end = feed < 0 ? DATA_AT : filled + feed + 1;
      scan(end);
      filled += count;
      // Readers skip lines over the limit, so the start of this one can be discarded.
      const kept = filled - end > MAX_LINE_BYTES ? filled : end;
      if (kept > DATA_AT) heap.copyWithin(DATA_AT, kept, filled);
      offset = offset + kept - DATA_AT;
      filled = filled - kept + DATA_AT;
      if ((sinceTurn += count) < BYTES_PER_YIELD) continue;
      sinceTurn = 0;
      await nextTurn();
      signal.throwIfAborted();
    }
  } finally {
    closeSync(descriptor);
    if (heap.length < MAX_SPARE_BYTES && spare.length < 2) spare.push(kernel);
    await chunks?.return(undefined);
  }
}

function isBroken(heap: Buffer, start: number, end: number): boolean {
  if (heap[end - 1] === CLOSING_BRACE || (heap[end - 2] === CLOSING_BRACE && heap[end - 1] === RETURN))
    return false;
  return /[^}]$/.test(heap.toString("utf8", start, end).trim());
}
