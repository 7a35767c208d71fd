import { decodeLine } from "../../lib/formats/json-lines";
import type { TextFile } from "../rollouts/run";
import { anchorOf, type ProbedLine, probeFile } from "./probe";
import type { TextTerm } from "./query";
import { snippetOf } from "./texts";

/** The search for one phrase, which needs no index. It finds what decoding every line would, but decodes few. */

const QUOTE = 34;
const BACKSLASH = 92;
const CONTEXT_BYTES = 80;

export async function findPhrase(
  source: TextFile,
  term: TextTerm,
  signal: AbortSignal,
  onMatch: (line: number, snippet: string) => void,
): Promise<void> {
  await probeFile(source.file, anchorFor(source, term), signal, (line) => {
    const snippet = findInLine(source, term.pattern, line);
    if (snippet !== null) onMatch(line.number, snippet);
  });
}

/** The lines that may hold it, for a search that goes on to read them. */
export async function linesThatMayHold(
  source: TextFile,
  term: TextTerm,
  signal: AbortSignal,
): Promise<Set<number>> {
  const lines = new Set<number>();
  await probeFile(source.file, anchorFor(source, term), signal, ({ number }) => lines.add(number));
  return lines;
}

function anchorFor({ invented }: TextFile, { literal, pattern }: TextTerm): string | null {
  return literal === null || invented.some((text) => pattern.test(text)) ? null : anchorOf(literal);
}

function findInLine(source: TextFile, pattern: RegExp, { bytes, next }: ProbedLine): string | null {
  const isWhole = bytes
    .toString("latin1", Math.max(0, bytes.length - 8))
    .trimEnd()
    .endsWith("}");
  for (let at = isWhole && source.turnText ? next(0) : -1; at >= 0;) {
    const [open, close] = [quoteFrom(bytes, at, -1), quoteFrom(bytes, at, 1)];
    if (open < 0 || close < 0) break;
    if (source.turnText?.test(bytes.toString("latin1", Math.max(0, open - CONTEXT_BYTES), open))) {
      // Reasoning is cut off at such a tag and trimmed, so only what lies on one side of it is sure to stay together.
      const sides = decodeString(bytes, open, close).split(/<\/?think>/);
      const snippet = firstSnippet(
        sides.map((side) => side.trim()),
        pattern,
      );
      if (snippet !== null) return snippet;
    }
    at = next(close + 1);
  }
  return firstSnippet(source.textsOf(decodeLine(bytes)), pattern);
}

function firstSnippet(texts: string[], pattern: RegExp): string | null {
  const text = texts.find((one) => pattern.test(one));
  return text === undefined ? null : snippetOf(text, pattern);
}

/** The nearest quotation mark in that direction that is not escaped, or -1. */
function quoteFrom(bytes: Buffer, start: number, direction: 1 | -1): number {
  for (let at = start; at >= 0; at += direction) {
    at = direction > 0 ? bytes.indexOf(QUOTE, at) : bytes.lastIndexOf(QUOTE, at);
    let slashes = 0;
    while (bytes[at - 1 - slashes] === BACKSLASH) slashes++;
    if (slashes % 2 === 0) return at;
  }
  return -1;
}

function decodeString(bytes: Buffer, open: number, close: number): string {
  try {
    return String(JSON.parse(bytes.toString("utf8", open, close + 1)));
  } catch {
    return "";
  }
}
