import type * as z from "zod";
import { formatBytes } from "../text";
import { describeMismatch, describeNonJson, parseJson } from "./json";

/** Where a line lies. `line` counts from 1; `offset` and `length` are in bytes of the plain text. */
export interface LineSpan {
  line: number;
  offset: number;
  length: number;
}

const LINE_FEED = 0x0a;
// V8 holds no string much over 512 MB, and a parsed line needs several times its size.
export const MAX_LINE_BYTES = 256_000_000;

/**
 * Splits on the line feed byte alone, since U+0085 and U+2028 occur raw inside JSON strings. Blank lines
 * are counted but not reported. A line past the size limit arrives as null, and is never held in memory.
 * `from` is where the chunks begin. A callback that gives a promise is waited for.
 */
export async function scanLines(
  chunks: AsyncIterable<Buffer>,
  onLine: (span: LineSpan, text: string | null) => unknown,
  from: Omit<LineSpan, "length"> = { line: 1, offset: 0 },
): Promise<void> {
  let pieces: Buffer[] = [];
  let span: LineSpan = { line: from.line, offset: from.offset, length: 0 };
  const add = (piece: Buffer): void => {
    span.length += piece.length;
    if (span.length > MAX_LINE_BYTES) pieces = [];
    else pieces.push(piece);
  };
  const take = (): string => {
    const taken = pieces.splice(0);
    return decodeLine(taken.length === 1 && taken[0] ? taken[0] : Buffer.concat(taken));
  };
  const finish = (): unknown => {
    const [finished, text] = [span, span.length > MAX_LINE_BYTES ? null : take()];
    span = { line: span.line + 1, offset: span.offset + span.length + 1, length: 0 };
    return text !== "" && onLine(finished, text);
  };
  for await (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(LINE_FEED); end >= 0; end = chunk.indexOf(LINE_FEED, start)) {
      add(chunk.subarray(start, end));
      const handled = finish();
      if (handled instanceof Promise) await handled;
      start = end + 1;
    }
    if (start < chunk.length) add(chunk.subarray(start));
  }
  await finish();
}

/** Trimming drops a carriage return, and a byte-order mark wherever files were joined together. */
export function decodeLine(bytes: Buffer): string {
  return bytes.toString("utf8").trim();
}

/** One line against a schema. A problem completes "The line …". */
export function parseLine<Value>(
  text: string | null,
  schema: z.ZodType<Value>,
): { value: Value } | { problem: string } {
  if (text === null) return { problem: `is longer than the limit of ${formatBytes(MAX_LINE_BYTES)}` };
  let json: unknown;
  try {
    json = parseJson(text);
  } catch {
    const isIndented = text === "{" || text === "[";
    return {
      problem: isIndented
        ? "starts indented JSON, where one row a line is needed (`jq -c`)"
        : describeNonJson(text),
    };
  }
  const checked = schema.safeParse(json);
  return checked.success ? { value: checked.data } : { problem: describeMismatch(checked.error) };
}
