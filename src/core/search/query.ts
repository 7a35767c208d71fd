import { UsageError } from "../../lib/errors";

/** The one query language. It is pure, so that a filter box can explain a mistake as it is typed. */

export const SCOPES = {
  reasoning: "a model's reasoning",
  reply: "what a model wrote, but for its reasoning",
  command: "a model's fenced code and tool calls",
  observation: "what the environment answered",
  prompt: "the turns before the first reply",
  judge: "a judge's reasons",
  question: "a checklist's questions",
} as const;
export type Scope = keyof typeof SCOPES;

export const NUMBER_FIELDS = {
  score: "the rollout's score",
  delta: "the challenger's score minus the king's",
  turns: "the rollout's replies",
  tokens: "the episode's tokens",
} as const;

export const WORD_FIELDS = {
  side: "challenger, king, reference, or an agent's name",
  flag: "looped, truncated, failed and the like",
  mark: "keep, drop or none",
  source: "the data set that a sample is from",
  phase: "where a sample's prefix ends",
  tag: "a tag of one of its questions",
  stop: "what stopped it",
  error: "the type of its last error",
  task: "a part of its task's id or name",
  run: "the start of a run's id, or its name",
  era: "the scoring era",
  king: "the king of its duel",
  env: "the environment",
  model: "the model",
} as const;
export type WordField = keyof typeof WORD_FIELDS;

export const PART_PREFIX = "reward.";

export type Comparison = "<" | "<=" | ">" | ">=" | "=";

export type Term = { isNegated: boolean } &
  /** `literal` is null for a regular expression. */
  (
    | { kind: "text"; scope: Scope | null; pattern: RegExp; literal: string | null }
    | { kind: "number"; field: string; comparison: Comparison; value: number }
    /** Any one of the values, in lower case. */
    | { kind: "word"; field: WordField; values: string[] }
  );
export type TextTerm = Extract<Term, { kind: "text" }>;

export class QueryError extends UsageError {}

// Not far beyond, a phrase is too large to be made a regular expression.
const MAX_QUERY_LENGTH = 10_000;
const NAME = /(reward\.[^\s<>=:!]+|[a-z]+)(<=|>=|!=|:<=|:>=|:<|:>|[<>=]|:(?!:|\/\/))/iy;
const QUOTED = /"((?:[^"\\]|\\[^])*)"/y;
const EXPRESSION = /\/((?:[^/\\[]|\\[^]|\[(?:[^\]\\]|\\[^])*\])+)\/([is]*)(?!\S)/y;

/** Every term must hold. Throws a `QueryError` that says how to mend a mistake. */
export function parseQuery(text: string): Term[] {
  if (text.length > MAX_QUERY_LENGTH)
    throw new QueryError(`A query can have at most ${MAX_QUERY_LENGTH} characters. Search for a part of it.`);
  const terms: Term[] = [];
  let at = 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const found = pattern.exec(text);
    if (found) at = pattern.lastIndex;
    return found;
  };
  const value = (): string => {
    if (text[at] !== '"') return take(/\S*/y)?.[0] ?? "";
    const quoted = take(QUOTED)?.[1];
    if (quoted === undefined) throw new QueryError("A quotation mark is not closed.");
    return quoted.replace(/\\(["\\])/g, "$1");
  };
  for (take(/\s*/y); at < text.length; take(/\s*/y)) {
    const spaced = take(/([a-z]+|reward\.\S+)\s+([<>]=?|!?=)\s*(-?[\d.]+)/iy);
    if (spaced && isNumberField(spaced[1] ?? ""))
      throw new QueryError(`Write ${spaced.slice(1).join("")}, with no spaces.`);
    if (spaced) at = spaced.index;
    // `--force` is a word.
    const isMinus = take(/-(?=[^\s-])/y) !== null;
    const [, written, operator = ""] = take(NAME) ?? [];
    const name = written?.replace(/^[a-z]+/i, (start) => start.toLowerCase());
    const isNegated = isMinus !== (operator === "!=");
    if (name === undefined || Object.hasOwn(SCOPES, name)) {
      if (name !== undefined && operator !== ":")
        throw new QueryError(`Write ${name}: and then the text to find.`);
      const expression = take(EXPRESSION);
      terms.push({
        isNegated,
        kind: "text",
        scope: (name ?? null) as Scope | null,
        ...(expression ? compile(expression) : literal(value(), name)),
      });
    } else {
      const isQuoted = text[at] === '"';
      terms.push(fieldTerm(name, operator, value(), { isNegated, isQuoted }));
    }
  }
  return terms;
}

/** The mistake in a query, or null. */
export function queryProblem(text: string): string | null {
  try {
    parseQuery(text);
    return null;
  } catch (error) {
    if (error instanceof QueryError) return error.message;
    throw error;
  }
}

/** A term that means just this value. */
export function termFor(name: string, value: string): string {
  return `${name}:${/^[\w.:@+-][\w.:@/+-]*$/.test(value) && !value.startsWith(":") ? value : `"${value.replace(/["\\]/g, "\\$&")}"`}`;
}

function literal(text: string, scope: string | undefined): Pick<TextTerm, "pattern" | "literal"> {
  if (text === "")
    throw new QueryError(scope ? `Give the text to find after ${scope}:` : "A phrase is empty.");
  // Without the `u` flag no other letter counts as an ASCII one, which the search of raw bytes relies on.
  return { literal: text, pattern: new RegExp(text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "i") };
}

function compile([whole, source = "", flags = ""]: RegExpExecArray): Pick<TextTerm, "pattern" | "literal"> {
  try {
    return { literal: null, pattern: new RegExp(source, `${flags}m`) };
  } catch (error) {
    throw new QueryError(`${whole} is no regular expression: ${String(error).split(": ").at(-1) ?? ""}.`);
  }
}

function isNumberField(name: string): boolean {
  return Object.hasOwn(NUMBER_FIELDS, name) || name.startsWith(PART_PREFIX);
}

function fieldTerm(
  name: string,
  operator: string,
  value: string,
  { isNegated, isQuoted }: { isNegated: boolean; isQuoted: boolean },
): Term {
  const comparison = (/[<>]=?/.exec(operator)?.[0] ?? "=") as Comparison;
  if (isNumberField(name)) {
    if (value === "" || !Number.isFinite(Number(value)))
      throw new QueryError(`${name} takes a number, as in ${name}<0.5.`);
    return { isNegated, kind: "number", field: name, comparison, value: Number(value) };
  }
  if (!Object.hasOwn(WORD_FIELDS, name)) {
    const names = Object.keys({ ...NUMBER_FIELDS, ...WORD_FIELDS, ...SCOPES });
    const near =
      names.find((known) => known.startsWith(name.slice(0, 3))) ??
      names.find((known) => known.startsWith(name.slice(0, 2)));
    throw new QueryError(
      `There is no field "${name}".${near ? ` Did you mean ${near}?` : ""} To find that text, put it in quotation marks.`,
    );
  }
  const field = name as WordField;
  const values = (isQuoted ? [value] : value.split(",")).filter(Boolean).map((one) => one.toLowerCase());
  if (comparison !== "=" || values.length === 0)
    throw new QueryError(`Write ${name}: and then ${WORD_FIELDS[field]}.`);
  return { isNegated, kind: "word", field, values };
}
