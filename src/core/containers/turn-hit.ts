import { snippetOf } from "../../lib/snippet";
import type { ProbedLine } from "./probe";

/** Confirms a phrase in a line by decoding only the bytes around it. */

/** Where the turns' texts are in a file's lines. It is plain data, since it is sent to other threads. */
export interface TextLayout {
  /** Matches the bytes before a string only if that string is a turn's text. */
  before: RegExp;
  /** Only top-level members count, not nested ones of the same name. */
  isTopLevel?: boolean;
  /** What the reader splits the text at, or removes from it. Must not match a space. Defaults to reasoning tags. */
  separators?: RegExp;
  /** Text that the reader adds, and that is not in the file. */
  invented?: string[];
  /** The lines can have tool arguments as objects, whose numbers are shown in another spelling. */
  hasToolCalls?: boolean;
}

export interface Phrase {
  /** Null for a regular expression. */
  literal: string | null;
  pattern: RegExp;
  /** Every match contains one of these texts, and its line contains one of the anchors. */
  texts: string[];
  anchors: string[];
  /** The anchors hold only where numbers are shown as they are written. */
  needsNumbers: boolean;
  /** Otherwise a confirmed hit gets an empty snippet, which is quicker. */
  needsSnippet: boolean;
}

const QUOTE = 34;
const BACKSLASH = 92;
const SPACE = 32;
// With the bit of `SPACE` set, a bracket is a brace.
const OPENING = 123;
const CLOSING = 125;
const NEAR_BYTES = 12;
const CONTEXT_BYTES = 80;
const SNIPPET_BYTES = 400;
const REASONING_TAGS = /<\/?think>/;

/**
 * The phrase between two spaces, if those bytes in a turn's text are a hit whatever surrounds them. Most hits are like
 * that, and need no decoding.
 */
export function spacedPhrase(layout: TextLayout, phrase: Phrase): Buffer | null {
  const spaced = ` ${phrase.literal ?? ""} `;
  const isPlain = !phrase.needsSnippet && JSON.stringify(spaced) === `"${spaced}"`;
  return isPlain && hitIn(spaced, layout, phrase) !== null ? Buffer.from(spaced) : null;
}

/** Returns a snippet if a turn's text definitely contains the phrase. Null means that the line must be parsed. */
export function hitInTurn(
  { bytes, next }: ProbedLine,
  layout: TextLayout,
  phrase: Phrase,
  spaced: Buffer | null,
): string | null {
  if (phrase.literal === null) return null;
  let last = bytes.length - 1;
  while ((bytes[last] ?? CLOSING) <= SPACE) last--;
  if (bytes[last] !== CLOSING) return null;
  let string = { open: -1, close: -1, isTurn: false };
  for (let at = next(0); at >= 0;) {
    if (at > string.close) {
      const open = quoteFrom(bytes, at, -1);
      const isTurn = open >= 0 && isTurnText(bytes, open, layout);
      if (isTurn && spaced && endsWith(bytes, at - 1 + spaced.length, spaced)) return "";
      const close = quoteFrom(bytes, at, 1);
      if (open < 0 || close < 0) break;
      string = { open, close, isTurn };
    }
    let end = string.close;
    if (string.isTurn) {
      // No escape, character or separator spans a space, so the text can be cut at one.
      const margin = phrase.literal.length + (phrase.needsSnippet ? SNIPPET_BYTES : 1);
      let start = Math.max(string.open + 1, at - margin);
      while (start > string.open + 1 && bytes[start] !== SPACE) start--;
      end = Math.min(string.close, at + margin);
      while (end < string.close && bytes[end] !== SPACE) end++;
      const snippet = hitIn(decodeString(bytes, start, end), layout, phrase);
      if (snippet !== null) return snippet;
    }
    at = next(Math.max(at, end) + 1);
  }
  return null;
}

/** Readers trim the parts between separators, so only text within one part is guaranteed to stay contiguous. */
function hitIn(text: string, { separators = REASONING_TAGS }: TextLayout, phrase: Phrase): string | null {
  for (const part of separators.test(text) ? text.split(separators) : [text]) {
    const trimmed = part.trim();
    if (phrase.pattern.test(trimmed)) return phrase.needsSnippet ? snippetOf(trimmed, phrase.pattern) : "";
  }
  return null;
}

/** The last key that introduced a turn, with its colon. Most hits in a file follow the same key. */
let lastKey = { before: /$^/, bytes: Buffer.alloc(0) };

function isTurnText(bytes: Buffer, open: number, { before, isTopLevel }: TextLayout): boolean {
  if (isTopLevel && depthAt(bytes, open) !== 1) return false;
  if (isTopLevel && lastKey.before === before && endsWith(bytes, open, lastKey.bytes)) return true;
  const key = before.exec(bytes.toString("latin1", Math.max(0, open - CONTEXT_BYTES), open))?.[0];
  if (key !== undefined && isTopLevel) lastKey = { before, bytes: Buffer.from(key, "latin1") };
  return key !== undefined;
}

function endsWith(bytes: Buffer, end: number, ending: Buffer): boolean {
  for (let at = 0; at < ending.length; at++) if (bytes[end - ending.length + at] !== ending[at]) return false;
  return true;
}

function depthAt(bytes: Buffer, end: number): number {
  let depth = 0;
  for (let at = 0; at < end; at++) {
    const byte = bytes[at] as number;
    if (byte === QUOTE) at = Math.max(at, quoteFrom(bytes, at + 1, 1));
    else if ((byte | SPACE) === OPENING) depth++;
    else if ((byte | SPACE) === CLOSING) depth--;
  }
  return depth;
}

/** The nearest quotation mark in that direction that is not escaped, or -1. */
function quoteFrom(bytes: Buffer, start: number, direction: 1 | -1): number {
  for (let at = start; at >= 0; at += direction) {
    // Keys are short, and calling `indexOf` costs as much as checking these few bytes.
    const near = at + direction * NEAR_BYTES;
    while (at !== near && bytes[at] !== QUOTE) at += direction;
    if (at < 0) return -1;
    if (at === near) at = direction > 0 ? bytes.indexOf(QUOTE, at) : bytes.lastIndexOf(QUOTE, at);
    let slashes = 0;
    while (bytes[at - 1 - slashes] === BACKSLASH) slashes++;
    if (slashes % 2 === 0) return at;
  }
  return -1;
}

function decodeString(bytes: Buffer, start: number, end: number): string {
  const written = bytes.toString("utf8", start, end);
  try {
    return written.includes("\\") ? String(JSON.parse(`"${written}"`)) : written;
  } catch {
    return "";
  }
}
