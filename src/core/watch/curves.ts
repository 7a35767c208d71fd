import { UserError } from "../../lib/errors";
import { isTypoOf } from "../../lib/typo";
import { caveatsOf } from "../query/caveats";
import { wordsOf } from "../query/fields";
import { allOf, parseQuery, termFor } from "../query/query";
import { isTurnFlag, simpleTerms, type Term, wordMatches, type WordTerm, wordTest } from "../query/terms";
import type { OpenRun } from "../rollouts/open-run";
import type { Section } from "../rollouts/overview";
import { ChangedFileError } from "../rollouts/run-index";
import { stepMeans } from "../rollouts/steps";
import { FLAG_SOURCES } from "../sources/fields";
import { sharesOf } from "../viewer/curve";
import { watchesFor } from "./file";
import { watchedRows } from "./matches";
import type { Watch, WatchedCurve } from "./model";

/** Every watch that applies to the run. None for a run without steps. */
export async function watchedCurves(run: OpenRun, signal: AbortSignal): Promise<WatchedCurve[]> {
  const watches = await watchesFor(run.located.folder);
  if (watches.length === 0 || stepMeans(run.table).length === 0) return [];
  const curves: WatchedCurve[] = [];
  for (const watch of watches) curves.push(await watchedCurve(run, watch, signal));
  return curves;
}

/** With `wanted`, only points whose rows are set in that mask are valid. */
export async function watchedCurve(
  run: OpenRun,
  watch: Watch,
  signal: AbortSignal,
  wanted?: Uint8Array,
): Promise<WatchedCurve> {
  const { query } = watch;
  const terms = parseQuery(query);
  const problem = whyNeverMatches(run, terms);
  if (problem !== null) return { watch, lines: [], problem };
  try {
    const lines = sharesOf(run.table, await watchedRows(run, { query, terms }, signal, wanted));
    return { watch, lines: lines.filter((line) => coversSection(terms, line)), problem: null };
  } catch (error) {
    if (!(error instanceof UserError) || error instanceof ChangedFileError) throw error;
    return { watch, lines: [], problem: error.message };
  }
}

/** A field that the run lacks, or a misspelt value, would chart as 0% and stay within any `max`. */
function whyNeverMatches(run: OpenRun, terms: Term[]): string | null {
  // A search would look for `my_metric<1` as text, if there is no such field.
  const fields = simpleTerms(terms).flatMap((term) =>
    term.kind === "text" ? [] : { ...term, fallback: undefined },
  );
  const unknown = caveatsOf([run], fields).find(({ kind }) => kind !== "hint");
  if (unknown) return unknown.message;
  const misspelt = fields.flatMap((term) =>
    term.kind === "word" ? term.values.flatMap((value) => describeMisspelling(run, term, value) ?? []) : [],
  );
  return misspelt[0] ?? null;
}

/** A value that has not occurred yet is what a watch waits for, unless it is one letter away from one that has. */
function describeMisspelling(run: OpenRun, term: WordTerm, value: string): string | null {
  if (term.field === "flag")
    return isTurnFlag(value) || Object.hasOwn(FLAG_SOURCES, value)
      ? null
      : `There is no flag "${value}". A rollout's flags are ${Object.keys(FLAG_SOURCES).join(", ")}.`;
  // `task:` matches any part of a name.
  if (term.isExact || term.field === "task") return null;
  const cells = wordsOf(run, run.table, term.field)?.values ?? [];
  const words = cells.flatMap((cell) => cell.toLowerCase().split("\n"));
  const near = words.find((word) => isTypoOf(value, word));
  return near === undefined || words.some((word) => wordMatches(term, word, value))
    ? null
    : `No rollout has ${term.field}:${value}. Did you mean ${near}? If not, write = instead of the colon.`;
}

/** False if the query excludes the section's split or environment, where a curve at 0% would be meaningless. */
export function coversSection(terms: Term[], section: Section): boolean {
  return terms.every((term) => {
    if (term.kind !== "word" || (term.field !== "split" && term.field !== "env")) return true;
    const value = section[term.field];
    return value === null || wordTest(term)(value) !== term.isNegated;
  });
}

/** The query that finds the matches behind one line of a curve. */
export function queryInSection({ query }: Watch, { env }: Section): string {
  return allOf([query, env ? termFor("env", env, "=") : ""]);
}
