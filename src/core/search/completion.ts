import { NUMBER_FIELDS, PART_PREFIX, SCOPES, type Term, termFor, WORD_FIELDS, type WordField } from "./query";

/** What the runs on show have, for a filter box to offer. */
export interface Vocabulary {
  values: Partial<Record<WordField, string[]>>;
  parts: string[];
}

export const MAX_VALUES = 200;

export interface Completion {
  /** The whole query, once it is taken. */
  query: string;
  label: string;
  detail: string;
}

/** For the last word of a query. */
export function complete(query: string, { values, parts }: Vocabulary): Completion[] {
  if ((query.match(/"/g)?.length ?? 0) % 2 === 1) return [];
  const [, before = "", word = ""] = /^(.*?-??)((?!-)\S*)$/s.exec(query) ?? [];
  const name = /^(\w+):/.exec(word)?.[1] ?? "";
  const offers: [label: string, detail: string][] = Object.hasOwn(values, name)
    ? (values[name as WordField] ?? []).map((value) => [`${termFor(name, value)} `, ""])
    : [
        ...Object.entries(NUMBER_FIELDS).map(([field, detail]): [string, string] => [`${field}<`, detail]),
        ...parts.map((part): [string, string] => [
          `${PART_PREFIX}${part}<`,
          "a part of the reward, or a metric",
        ]),
        ...Object.entries(WORD_FIELDS).flatMap(([field, detail]): [string, string][] =>
          field === "task" || values[field as WordField]?.length ? [[`${field}:`, detail]] : [],
        ),
        ...Object.entries(SCOPES).map(([scope, detail]): [string, string] => [
          `${scope}:`,
          `text in ${detail}`,
        ]),
      ];
  const starts = (label: string): boolean =>
    label.replace('"', "").toLowerCase().startsWith(word.toLowerCase());
  return offers
    .filter(([label]) => starts(label) && label.trim() !== word)
    .map(([label, detail]) => ({ query: before + label, label, detail }));
}

/** The first value in a query that no rollout has, which is likely a slip. Leaving out what is not there is none. */
export function unknownValue(terms: Term[], { values, parts }: Vocabulary): string | null {
  for (const term of terms) {
    if (term.kind === "text" || (term.kind === "number" && !term.field.startsWith(PART_PREFIX))) continue;
    const [lead, given, known] =
      term.kind === "number"
        ? [PART_PREFIX, [term.field.slice(PART_PREFIX.length)], parts]
        : [`${term.field}:`, term.values, values[term.field]];
    if (!known || known.length >= MAX_VALUES) continue;
    const fits = (word: string, value: string): boolean =>
      term.kind === "number" ? word === value : wordFits(term.field, word.toLowerCase(), value);
    const value = given.find((one) => !known.some((word) => fits(word, one)));
    if (value === undefined) continue;
    const near = known.find((word) => word.toLowerCase().startsWith(value.slice(0, 3).toLowerCase()));
    if (term.isNegated && near === undefined) continue;
    const offered =
      near === undefined ? `There is ${known.slice(0, 8).join(", ") || "none"}.` : `Did you mean ${near}?`;
    return `No rollout here has ${lead}${value}. ${offered}`;
  }
  return null;
}

/** Both are in lower case. */
export function wordFits(field: WordField, word: string, value: string): boolean {
  if (field === "task") return word.includes(value);
  if (field === "run") return word.startsWith(value);
  return word === value || (field === "model" && word.endsWith(`/${value}`));
}
