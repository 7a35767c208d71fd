import { grouped } from "../text";
import { endOfString } from "./raw-json";

/** What JSON may hold. Each problem completes "The file …" or "The line …". */

/** About where Python gives up too. Well beyond it, writing a value back would use up the stack. */
export const MAX_DEPTH = 1000;
export const TOO_DEEP = `is nested more than ${MAX_DEPTH} levels deep`;
/** Finding a place in a document takes a tree, with about 100 bytes for each value. */
export const MAX_DOCUMENT_VALUES = 5_000_000;
export const MAX_LINE_VALUES = 50_000_000;

const QUOTE = 34;
const COMMA = 44;
// With this bit set, a bracket is a brace.
const BRACE_BIT = 32;
const OPENING = 123;
const CLOSING = 125;

/** Looks before a parser does, since using up the heap cannot be caught. The text need not be valid. */
export function excessInText(text: string, maxValues: number): string | null {
  for (let at = 0, depth = 0, values = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at) - 1;
    else if ((code | BRACE_BIT) === CLOSING) depth = Math.max(0, depth - 1);
    else if (code === COMMA || (code | BRACE_BIT) === OPENING) {
      if (code !== COMMA && ++depth > MAX_DEPTH) return TOO_DEEP;
      if (++values > maxValues) return `holds more than ${grouped(maxValues)} values`;
    }
  }
  return null;
}

/** Much quicker than a look at the text, where that is mostly strings. */
export function isTooDeep(value: unknown, levels: number = MAX_DEPTH): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (levels === 0) return true;
  if (Array.isArray(value)) {
    for (const item of value) if (isTooDeep(item, levels - 1)) return true;
    return false;
  }
  // `Object.values` takes several times as long, and this runs on every line.
  for (const key in value) if (isTooDeep((value as Record<string, unknown>)[key], levels - 1)) return true;
  return false;
}
