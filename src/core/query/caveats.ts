import { countWhere } from "../../lib/collections";
import { describeAmbiguousComma } from "../../lib/formats/separators";
import { plural } from "../../lib/text";
import type { OpenRun } from "../rollouts/open-run";
import { vocabularyOf } from "./vocabulary";
import { QueryError } from "./query";
import { findName, searchedTexts, simpleTerms, type Term } from "./terms";
import { describeField, type UnknownTerm, unknownTerms, unrecordedField } from "./unknown-terms";

/** Like `caveatsOf`, but throws if the query names a field that does not exist. */
export function checkQuery(runs: OpenRun[], terms: Term[]): UnknownTerm[] {
  const caveats = caveatsOf(runs, terms);
  const mistake = caveats.find(({ kind }) => kind === "mistake");
  if (mistake) throw new QueryError(mistake.message);
  return caveats;
}

/** Also rejects a negated comparison on an unknown field, which would match everything and so export every rollout. */
export function checkFilter(runs: OpenRun[], terms: Term[]): string[] {
  const caveats = checkQuery(runs, terms);
  const excluding = simpleTerms(terms).filter(({ kind, isNegated }) => kind === "number" && isNegated);
  const hasRows = runs.some(({ table }) => table.size > 0);
  const [unknown] = excluding.length > 0 && hasRows ? unknownTerms(excluding, vocabularyOf(runs)) : [];
  if (unknown)
    throw new QueryError(
      `The filter cannot be applied. ${unknown.message} To exclude text, put it in quotes.`,
    );
  return caveats.map(({ message }) => message);
}

/** For a text search that found nothing: the text that it did not cover. */
export function unsearchedIn(runs: OpenRun[], terms: Term[]): UnknownTerm[] {
  const notes = searchedTexts(terms).length > 0 ? runs.flatMap(({ reader }) => reader.unsearched ?? []) : [];
  return [...new Set(notes)].map((message) => ({ kind: "hint", message }));
}

/** Reasons why a query may find less than the user expects. */
export function caveatsOf(runs: OpenRun[], terms: Term[]): UnknownTerm[] {
  const simple = simpleTerms(terms);
  const fields = simple.filter((term) => term.kind !== "text");
  const filled = runs.filter(({ table }) => table.size > 0);
  const caveats = fields.length > 0 && filled.length > 0 ? unknownTerms(terms, vocabularyOf(filled)) : [];

  const hints: string[] = [];
  const vocabularies = fields.length > 0 && filled.length > 1 ? filled.map((run) => vocabularyOf([run])) : [];
  for (const term of fields) {
    const lacking = vocabularies.filter((own) =>
      unknownTerms([term], own).some(({ kind }) => kind !== "hint" || term.kind === "number"),
    );
    const [first] = lacking;
    if (first && lacking.length < filled.length)
      hints.push(
        `${lacking.length} of these ${filled.length} runs ${lacking.length === 1 ? "does" : "do"} not record ${describeField(unrecordedField(term, first) ?? term.field)}.`,
      );
  }
  for (const { field } of fields.filter(({ kind }) => kind === "number"))
    for (const { table } of filled) {
      const name = findName(field, table.fields.words);
      if (name !== undefined && !table.labels.has(name))
        hints.push(...describeAmbiguousComma(name, table.words(`field.${name}`).values));
    }
  const textless = countWhere(filled, ({ table }) => !table.hasNumbers("line"));
  if (textless > 0 && fields.length < simple.length)
    hints.push(
      `The rollouts' text is missing from ${plural(textless, "run")}, so only references and checklists were searched there. Pull the remaining files to search everything.`,
    );
  return [...caveats, ...[...new Set(hints)].map((message): UnknownTerm => ({ kind: "hint", message }))];
}
