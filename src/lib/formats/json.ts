import { findNodeAtLocation, type JSONPath, parse, type ParseError, parseTree } from "jsonc-parser";
import type * as z from "zod";

export interface Position {
  line: number;
  column: number;
  /** Of the value that starts there, if it ends on the same line. */
  length?: number;
}

export type Parsed<Value> = { value: Value; json: unknown } | { problem: string; position: Position };

/** What becomes of the bare NaN and Infinity that Python writes: null, or a string that no number's schema takes. */
export type NonFinite = "null" | "text";

const START: Position = { line: 1, column: 1 };

export function parseJson(text: string, nonFinite: NonFinite = "null"): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    if (!/NaN|Infinity/.test(text)) throw error;
    return JSON.parse(replaceNonFinite(text, nonFinite));
  }
}

export function replaceNonFinite(text: string, nonFinite: NonFinite): string {
  let inString = false;
  return text.replace(/\\.|"|NaN|-?Infinity/g, (token) => {
    if (token === '"') inString = !inString;
    return inString || token === '"' ? token : nonFinite === "null" ? "null" : `"${token}"`;
  });
}

/** Reads a whole document against a schema. A problem comes with its place in the text. */
export function parseDocument<Value>(
  text: string,
  schema: z.ZodType<Value>,
  nonFinite: NonFinite = "null",
): Parsed<Value> {
  let json: unknown;
  try {
    json = parseJson(text, nonFinite);
  } catch {
    // Files that people edit gain comments and trailing commas, which change no value.
    const errors: ParseError[] = [];
    json = parse(text, errors, { allowTrailingComma: true });
    if (errors[0]) return { problem: describeNonJson(text), position: positionAt(text, errors[0].offset) };
  }
  const checked = schema.safeParse(json);
  if (checked.success) return { value: checked.data, json };
  const path = checked.error.issues[0]?.path.filter((key) => typeof key !== "symbol") ?? [];
  return { problem: describeMismatch(checked.error), position: positionOf(text, path) };
}

/** As Python's `json.dumps(value, indent=2)` writes it, in ASCII, with a final line feed. */
export function asciiJson(value: unknown): string {
  return `${escapeBeyondAscii(JSON.stringify(value, null, 2))}\n`;
}

export function escapeBeyondAscii(json: string): string {
  return json.replace(/[^\n -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** What a text that failed to parse appears to be. Completes "The file …" or "The line …". */
export function describeNonJson(text: string): string {
  const start = text.slice(0, 200).trimStart();
  if (start === "") return "is empty";
  if (isLfsPointer(start)) return "is a Git LFS pointer (run `git lfs pull`)";
  if (looksLikeHtml(start)) return "is an HTML page, not JSON";
  return /^[{[]/.test(start) && !/[}\]]$/.test(text.trimEnd()) ? "is cut short" : "is not valid JSON";
}

export function isLfsPointer(start: string): boolean {
  return start.startsWith("version https://git-lfs");
}

export function looksLikeHtml(start: string): boolean {
  return /^\s*<(!doctype|html|head|body|\?xml)/i.test(start);
}

/** Completes "The file …" or "The line …" for JSON of the wrong shape. */
export function describeMismatch(error: z.ZodError): string {
  const issue = error.issues[0];
  const detail = issue?.message.replace(/^Invalid input: /, "") ?? "";
  return issue?.path.length
    ? `has a bad "${issue.path.join(".")}" (${detail})`
    : `has the wrong shape (${detail})`;
}

/** Where the value at `path` is; if it is missing, where the nearest thing that should hold it is. */
export function positionOf(text: string, path: JSONPath): Position {
  const root = parseTree(text);
  for (let steps = path; root && steps.length > 0; steps = steps.slice(0, -1)) {
    const node = findNodeAtLocation(root, steps);
    if (!node) continue;
    const isOneLine = !text.slice(node.offset, node.offset + node.length).includes("\n");
    return { ...positionAt(text, node.offset), ...(isOneLine && { length: node.length }) };
  }
  return START;
}

function positionAt(text: string, offset: number): Position {
  const lines = text.slice(0, offset).split("\n");
  return { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
}
