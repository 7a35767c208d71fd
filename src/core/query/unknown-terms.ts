import { isPresent } from "../../lib/collections";
import { kindOfNamedValue } from "../../lib/secrets/named-values";
import { FIELD_MEANINGS, UNRECORDED_FIELDS } from "../sources/fields";
import { MAX_VALUES, type Vocabulary } from "./completion";
import { describeUnknownField } from "./query";
import {
  booleansIn,
  findName,
  isMeasure,
  isTurnFlag,
  NUMBER_FIELDS,
  type NumberTerm,
  PART_PREFIX,
  simpleTerms,
  type Term,
  wordMatches,
  type WordTerm,
} from "./terms";

/** A term that refers to a field or value that the runs do not have. */
export interface UnknownTerm {
  /**
   * `mistake`: there is no such field. `unrecorded`: the runs do not record it, so "0 matches" would mislead. `hint`:
   * the result is valid, but the term may be a typo.
   */
  kind: "mistake" | "unrecorded" | "hint";
  message: string;
}

const UNRECORDED: Record<string, string> = {
  score: "scores",
  ...UNRECORDED_FIELDS,
  stop: "stop reasons",
  "flag:truncated": "stop reasons, so truncation is unknown",
};

export function unknownTerms(terms: Term[], vocabulary: Vocabulary): UnknownTerm[] {
  return simpleTerms(terms)
    .map((term) => {
      if (term.kind === "text") return null;
      const field = unrecordedField(term, vocabulary);
      if (field !== undefined)
        return { kind: "unrecorded", message: `No run here records ${describeField(field)}.` } as const;
      return term.kind === "number" ? unknownMetric(term, vocabulary) : unknownValue(term, vocabulary);
    })
    .filter(isPresent);
}

/** The field that the term queries, if no rollout has a value for it. */
export function unrecordedField(
  term: NumberTerm | WordTerm,
  { unrecorded, parts }: Vocabulary,
): string | undefined {
  const name = term.field.toLowerCase();
  // A metric may have the same name as a built-in field that the run lacks.
  if (term.kind === "number" && !Object.hasOwn(NUMBER_FIELDS, name) && findName(name, parts) !== undefined)
    return undefined;
  const asked = term.kind === "word" ? term.values.map((value) => `${name}:${value}`) : [];
  return [name, ...asked].find((field) => unrecorded.includes(field));
}

export function describeField(field: string): string {
  return (Object.hasOwn(UNRECORDED, field) && UNRECORDED[field]) || field;
}

function unknownMetric({ field, fallback }: NumberTerm, vocabulary: Vocabulary): UnknownTerm | null {
  const { parts, numbers, values } = vocabulary;
  if (Object.hasOwn(NUMBER_FIELDS, field) || isMeasure(field) || field.toLowerCase() === "reward")
    return null;
  if ((findName(field, parts, true) ?? findName(field, [...numbers, ...Object.keys(values)])) !== undefined)
    return null;
  const missing = `No run here records a metric called ${field.replace(PART_PREFIX, "")}`;
  const known = parts.length > 0 ? ` The metrics are: ${listed(parts)}.` : "";
  if (fallback)
    return {
      kind: "hint",
      message: `${missing}, so ${fallback.literal ?? ""} was searched as text.${known}`,
    };
  if (!field.startsWith(PART_PREFIX)) return unknownField(field, vocabulary);
  const near = parts.find((name) => name.startsWith(field.slice(PART_PREFIX.length, PART_PREFIX.length + 3)));
  return {
    kind: "unrecorded",
    message: near ? `No rollout here has ${field}. Did you mean ${near}?` : `${missing}.${known}`,
  };
}

function unknownField(field: string, { parts, numbers, values }: Vocabulary): UnknownTerm {
  return {
    kind: "mistake",
    message: describeUnknownField(field, [
      ...parts,
      ...numbers,
      ...Object.keys({ ...values, ...FIELD_MEANINGS }),
    ]),
  };
}

/** Excluding a value that never occurs is fine, unless it looks like a typo. */
function unknownValue(term: WordTerm, vocabulary: Vocabulary): UnknownTerm | null {
  const { values, numbers, parts } = vocabulary;
  const { field, fallback } = term;
  const name = findName(field, Object.keys(values));
  if (name === undefined) {
    if (field === "task") return null;
    if (findName(field, [...numbers, ...parts]) === undefined)
      return fallback ? null : unknownField(field, vocabulary);
    if (booleansIn(term)) return null;
    const advice = `${field} takes a number, as in ${field}<0.5`;
    return fallback
      ? { kind: "hint", message: `${advice}, so ${fallback.literal ?? ""} was searched as text.` }
      : { kind: "mistake", message: `${advice}.` };
  }
  const known = values[name] ?? [];
  if (known.length >= MAX_VALUES || (name === "group" && known.length === 0)) return null;
  const value = term.values.find(
    (one) =>
      !(term.field === "run" && one.includes("/")) &&
      !(term.field === "flag" && isTurnFlag(one)) &&
      !known.some((word) => wordMatches(term, word.toLowerCase(), one)),
  );
  if (value === undefined) return null;
  // Some secrets can be recognised only next to their field's name, so no redactor would find them in this message.
  const shown = known.map((word) => (kindOfNamedValue(name, word, "literal") === null ? word : "[a secret]"));
  const near = shown.find((word) => word.toLowerCase().startsWith(value.slice(0, 3)));
  if (term.isNegated && near === undefined) return null;
  const offered =
    near === undefined ? `Values found: ${listed([...new Set(shown)]) || "none"}.` : `Did you mean ${near}?`;
  return { kind: "hint", message: `No rollout here has ${term.field}:${value}. ${offered}` };
}

function listed(names: string[]): string {
  return [...names.slice(0, 8), ...(names.length > 8 ? ["…"] : [])].join(", ");
}
