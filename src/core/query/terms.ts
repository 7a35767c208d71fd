/** The fields and terms that queries are made of. Pure, so that webviews can use it. */

export const SCOPES = {
  said: "everything the model wrote: reasoning, replies and tool calls",
  reasoning: "the model's reasoning",
  reply: "the model's replies, excluding reasoning",
  command: "the model's code blocks and tool calls",
  observation: "the environment's output",
  prompt: "the turns before the first reply",
  judge: "a judge's reasons",
  question: "a checklist's questions",
} as const;
export type Scope = keyof typeof SCOPES;

/** The built-in numeric fields. Any other field is source-defined, and is looked up in the table. */
export const NUMBER_FIELDS = {
  score: "the rollout's score",
  turns: "the number of replies",
  tokens: "the number of tokens",
} as const;

export const WORD_FIELDS = {
  side: "who produced it, such as an agent's name",
  flag: "a flag, such as looped, truncated or failed",
  mark: "keep, drop or none",
  stop: "the stop reason",
  error: "the type of its last error",
  task: "part of the task's id or name",
  run: "a run's name or id prefix",
  env: "the environment",
  model: "the model",
} as const;

/** Numbers computed from a rollout's turns. So are fields with the `calls.` and `runs.` prefixes. */
export const TEXT_MEASURES = {
  "reply.length": "the number of characters the model wrote",
  "reply.empty": "replies with no text and no tool call",
  "reply.repetition": "the fraction of repeated text in the most repetitive reply",
  "reply.unclosed": "replies that never close their reasoning",
  "reply.calls": "the number of tool calls",
  "reply.unanswered": "tool calls that got no result",
} as const;

/** `calls.TOOL` counts calls to a tool, and `runs.PROGRAM` counts uses of a program in shell commands. */
export const CALLS_PREFIX = "calls.";
export const RUNS_PREFIX = "runs.";
export const PART_PREFIX = "reward.";

export function isMeasure(field: string): boolean {
  return Object.hasOwn(TEXT_MEASURES, field) || /^(calls|runs)\.[\p{L}\p{N}_.+-]+$/u.test(field);
}

/** Flags that are set on a turn. The table does not have them, so a query for one reads the rollouts. */
const TURN_FLAGS = ["mixed", "unclosed", "rejected", "repeat", "retry", "error", "trained"];

export function isTurnFlag(name: string): boolean {
  return TURN_FLAGS.includes(name) || /^exit -?\d+$/.test(name);
}

export function asksForTurnFlag(term: SimpleTerm): boolean {
  return term.kind === "word" && term.field === "flag" && term.values.some(isTurnFlag);
}

export type Comparison = "<" | "<=" | ">" | ">=" | "=";

export interface TextTerm {
  kind: "text";
  isNegated: boolean;
  scope: Scope | null;
  pattern: RegExp;
  /** Null for a regular expression. */
  literal: string | null;
}

export interface NumberTerm {
  kind: "number";
  isNegated: boolean;
  /** One of `NUMBER_FIELDS`, a source-defined field, or a metric's name with or without `PART_PREFIX`. */
  field: string;
  comparison: Comparison;
  value: number;
  /** `max_length=512` could be code or a metric, so a rollout without that metric is searched for the text. */
  fallback?: TextTerm;
}

export interface WordTerm {
  kind: "word";
  isNegated: boolean;
  field: string;
  /** The accepted values, in lower case. */
  values: string[];
  /** Written with `=`, so a substring or prefix does not match. */
  isExact: boolean;
  /** `file_name:x` could be text or a field, so a run without that field is searched for the text. */
  fallback?: TextTerm;
}

/** Matches if all the terms of any one option match. */
export interface GroupTerm {
  kind: "group";
  isNegated: boolean;
  options: Term[][];
}

export type SimpleTerm = TextTerm | NumberTerm | WordTerm;
export type Term = SimpleTerm | GroupTerm;

/** Flattens all groups into their terms, applying each group's negation to the terms inside it. */
export function simpleTerms(terms: Term[], isInverted: boolean = false): SimpleTerm[] {
  return terms.flatMap((term) => {
    const isNegated = term.isNegated !== isInverted;
    if (term.kind === "group") return simpleTerms(term.options.flat(), isNegated);
    return isInverted ? { ...term, isNegated } : term;
  });
}

/** The texts that a match may contain, for finding and highlighting them. */
export function searchedTexts(terms: Term[]): TextTerm[] {
  return simpleTerms(terms).flatMap((term) => {
    const text = term.kind === "text" ? term : term.fallback;
    return text && !term.isNegated ? text : [];
  });
}

/** `word` and `value` must be in lower case. */
export function wordMatches({ field, isExact }: WordTerm, word: string, value: string): boolean {
  if (field === "task" && !isExact) return word.includes(value);
  if (field === "run" && !isExact) return word.startsWith(value);
  return word === value || (field === "model" && word.endsWith(`/${value}`));
}

/** Whether a cell contains one of the term's values, before any negation. Multiple values are separated by newlines. */
export function wordTest(term: WordTerm): (cell: string) => boolean {
  const fits = (word: string): boolean =>
    word !== "" && term.values.some((value) => wordMatches(term, word, value));
  return (cell) =>
    cell.includes("\n") ? cell.toLowerCase().split("\n").some(fits) : fits(cell.toLowerCase());
}

/** Booleans are stored as 1 and 0. Returns the numbers that `is_correct:true` accepts, or null for any other term. */
export function booleansIn({ field, values }: WordTerm): number[] | null {
  const areBooleans = values.every((value) => value === "true" || value === "false");
  return areBooleans && !Object.hasOwn(WORD_FIELDS, field)
    ? values.map((value) => Number(value === "true"))
    : null;
}

/** Before any negation. False for NaN. */
export function numberTest({ comparison, value }: NumberTerm): (number: number) => boolean {
  // Round away floating-point noise, so that 0.3 equals 0.1 + 0.2.
  const tidy = (number: number): number => Number(number.toPrecision(12));
  const wanted = tidy(value);
  const near = 1e-10 * Math.abs(wanted);
  const [ifBelow, ifEqual, ifAbove] = ["<", "=", ">"].map((sign) => comparison.includes(sign)) as [
    boolean,
    boolean,
    boolean,
  ];
  return (number) => {
    const gap =
      number !== wanted && Math.abs(number - wanted) < near ? tidy(number) - wanted : number - wanted;
    return gap < 0 ? ifBelow : gap > 0 ? ifAbove : gap === 0 && ifEqual;
  };
}

/** Resolves a field to one of these names. An exact match is preferred, and otherwise case is ignored. */
export function findName(field: string, names: string[], arePartNames: boolean = false): string | undefined {
  const spellings =
    arePartNames && field.startsWith(PART_PREFIX) ? [field.slice(PART_PREFIX.length), field] : [field];
  return (
    spellings.find((name) => names.includes(name)) ??
    names.find((name) => name.toLowerCase() === spellings[0]?.toLowerCase())
  );
}
