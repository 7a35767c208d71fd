import { closeSync, openSync, readSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import { isStoredPlain, plainChunks } from "../../lib/io/plain-text";

/** Finds the lines of a JSON-lines file that may hold a phrase, without decoding them. It misses none. */

export interface ProbedLine {
  number: number;
  /** Valid during the call only. */
  bytes: Buffer;
  /** The next offset from `from` on where the phrase may be, or -1. */
  next: (from: number) => number;
}

type NextStop = (start: number, end: number, text: number, length: number) => number;

const LINE_FEED = 10;
const PAGE_BYTES = 65_536;
// Small enough to be in the processor's cache still when it is searched.
const CHUNK_BYTES = 1 << 19;
const [TEXT_AT, DATA_AT, SLACK_BYTES] = [1024, 2048, 512];
const MAX_LINE_BYTES = 256_000_000;
const BYTES_A_TURN = 32 << 20;
// In the build it lies beside this code. Tests run the source.
const KERNEL = new URL(
  import.meta.url.endsWith(".ts") ? "../../../dist/chunks/search.wasm" : "search.wasm",
  import.meta.url,
);

let compiled: Promise<WebAssembly.Module> | undefined;

/** Its longest stretch that JSON has no short escape for. Null where it has none, as in Chinese. */
export function anchorOf(phrase: string): string | null {
  // Arguments that are stored as an object are shown without the spaces between values, and 2.0 as 2.
  const stretches = (phrase.match(/[ !#-.0-[\]-~]+/g) ?? []).flatMap((stretch) =>
    stretch.split(/(?<=[:,])(?! )|(?<=\d)(?=[,\]}])/),
  );
  return (
    stretches.reduce((longest, next) => (next.length > longest.length ? next : longest), "").slice(0, 200) ||
    null
  );
}

/** With no anchor, every line may hold the phrase. */
export async function probeFile(
  file: string,
  anchor: string | null,
  signal: AbortSignal,
  onLine: (line: ProbedLine) => void,
): Promise<void> {
  const { exports } = await WebAssembly.instantiate(
    await (compiled ??= readFile(KERNEL).then((bytes) => WebAssembly.compile(bytes))),
    {},
  );
  const { memory, nextStop } = exports as { memory: WebAssembly.Memory; nextStop: NextStop };
  let heap: Buffer = Buffer.alloc(0);
  const reserve = (bytes: number): void => {
    if (bytes + SLACK_BYTES <= heap.length) return;
    memory.grow(Math.ceil((2 * bytes - heap.length) / PAGE_BYTES));
    heap = Buffer.from(memory.buffer);
  };
  reserve(DATA_AT + CHUNK_BYTES);
  const text = Buffer.from(anchor ?? " ").map((byte) => byte | 32);
  heap.set(text, TEXT_AT);

  let number = 1;
  const scan = (end: number): void => {
    for (let start = DATA_AT; start < end; number++) {
      const stop = anchor === null ? start : nextStop(start, end, TEXT_AT, text.length);
      const lineEnd = heap.indexOf(LINE_FEED, stop);
      const lineStart = start;
      const next = (from: number): number => {
        const found =
          anchor === null
            ? lineEnd
            : nextStop(Math.max(stop, lineStart + from), lineEnd, TEXT_AT, text.length);
        return found < lineEnd ? found - lineStart : -1;
      };
      if (stop < lineEnd) onLine({ number, bytes: heap.subarray(start, lineEnd), next });
      start = lineEnd + 1;
    }
  };

  const chunks = (await isStoredPlain(file)) ? null : plainChunks(file, { signal });
  const descriptor = openSync(file, "r");
  try {
    for (let [filled, sinceTurn] = [DATA_AT, 0]; ;) {
      const chunk = chunks && ((await chunks.next()).value as Buffer | undefined);
      reserve(filled + (chunk?.length ?? CHUNK_BYTES));
      const count = chunks
        ? (chunk?.copy(heap, filled) ?? 0)
        : readSync(descriptor, heap, filled, CHUNK_BYTES, null);
      if (count === 0) {
        heap[filled] = LINE_FEED;
        return scan(filled + 1);
      }
      const feed = heap.subarray(filled, filled + count).lastIndexOf(LINE_FEED);
      const end = feed < 0 ? DATA_AT : filled + feed + 1;
      scan(end);
      heap.copyWithin(DATA_AT, end, filled + count);
      filled += count - (end - DATA_AT);
      // No reader takes such a line, so its start can go.
      if (filled > MAX_LINE_BYTES) filled = DATA_AT;
      if ((sinceTurn += count) < BYTES_A_TURN) continue;
      sinceTurn = 0;
      await nextTurn();
      signal.throwIfAborted();
    }
  } finally {
    closeSync(descriptor);
    await chunks?.return(undefined);
  }
}
