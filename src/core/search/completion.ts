import { NUMBER_FIELDS, PART_PREFIX, SCOPES, termFor, WORD_FIELDS, type WordField } from "./query";

/** What the runs on show have, for a filter box to offer. */
export interface Vocabulary {
  values: Partial<Record<WordField, string[]>>;
  parts: string[];
}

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
