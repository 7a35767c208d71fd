import { UserError } from "../../lib/errors";
import { caveatsOf } from "../query/caveats";
import { allOf, parseQuery, termFor } from "../query/query";
import { isTurnFlag, simpleTerms, type Term, wordTest } from "../query/terms";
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

/** A field that the run lacks, or a flag that does not exist, would chart as 0% and stay within any `max`. */
function whyNeverMatches(run: OpenRun, terms: Term[]): string | null {
  // A search would look for `my_metric<1` as text, if there is no such field.
  const fields = simpleTerms(terms).flatMap((term) =>
    term.kind === "text" ? [] : { ...term, fallback: undefined },
  );
  const unknown = caveatsOf([run], fields).find(({ kind }) => kind !== "hint");
  if (unknown) return unknown.message;
  const flag = fields
    .flatMap((term) => (term.kind === "word" && term.field === "flag" ? term.values : []))
    .find((value) => !isTurnFlag(value) && !Object.hasOwn(FLAG_SOURCES, value));
  return flag === undefined
    ? null
    : `There is no flag "${flag}". A rollout's flags are ${Object.keys(FLAG_SOURCES).join(", ")}.`;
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
