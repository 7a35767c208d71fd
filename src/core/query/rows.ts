import { existsSync } from "node:fs";
import { getOrAdd } from "../../lib/collections";
import { canProbe, phraseOf } from "../containers/anchors";
import { findPhrase } from "../containers/find-phrase";
import type { Words } from "../rollouts/columns";
import type { OpenRun } from "../rollouts/open-run";
import type { RolloutTable } from "../rollouts/table";
import { attemptIds, numbersOf, wordsOf } from "./fields";
import { isEndOfPath } from "./match";
import type { ProbeAhead } from "./probe-ahead";
import {
  asksForTurnFlag,
  booleansIn,
  isMeasure,
  numberTest,
  type SimpleTerm,
  simpleTerms,
  type Term,
  type TextTerm,
  wordTest,
  type WordTerm,
} from "./terms";

/**
 * Evaluates a query for every row at once, in three-valued logic, using only the table's columns and the files' raw
 * bytes.
 */

/** With these values, AND is the minimum of its terms, OR is the maximum, and NOT is `YES` minus its term. */
export const NO = 0;
export const MAYBE = 1;
export const YES = 2;

/** `NO`, `MAYBE` or `YES` for each row. */
export type Truths = Uint8Array;

export class RowQuery {
  private readonly fields = new Map<SimpleTerm, Truths>();
  /** For each pattern, whether each row contains it, before any negation. */
  private readonly texts = new Map<RegExp, Truths>();

  constructor(
    private readonly run: OpenRun,
    private readonly table: RolloutTable,
    private readonly terms: Term[],
  ) {}

  /** For the rollouts in the table. */
  listed(): Truths {
    return this.evaluate(this.terms, (term) => this.ofTerm(term));
  }

  /** For rollouts that an attempt has but the table does not list, such as references. */
  unlisted(): Truths {
    return this.evaluate(this.terms, (term) => {
      const isOfRollout =
        term.kind === "number" || (term.kind === "word" && ["side", "flag", "mark"].includes(term.field));
      return isOfRollout ? this.filled(MAYBE) : this.ofTerm(term);
    });
  }

  /** Searches the raw bytes for each phrase, in the files that still have an undecided row. */
  async probe(isOpen: () => Truths, signal: AbortSignal, ahead?: ProbeAhead | null): Promise<void> {
    const texts = simpleTerms(this.terms).flatMap((term) =>
      term.kind === "text" ? term : (term.fallback ?? []),
    );
    for (const term of texts) {
      const phrase = await phraseOf(term, false);
      if (!phrase) continue;
      const open = isOpen();
      const truths = this.ofText(term);
      const parts = this.table.partRanges().filter(({ record, scores, start, end }) => {
        const files = [record, scores].filter((file) => file != null);
        return (
          open.subarray(start, end).includes(MAYBE) &&
          // A file that has since been compressed cannot be probed, but its container can still read it.
          files.every(({ file, layout }) => layout && canProbe(layout, phrase) && existsSync(file))
        );
      });
      const files = parts.flatMap(({ record, scores, start, end }) =>
        [record, scores].flatMap((own) =>
          own?.layout
            ? {
                ...own,
                layout: own.layout,
                own,
                start,
                end,
                isScores: own === scores,
                hasScores: Boolean(scores),
              }
            : [],
        ),
      );
      for (const { start, end } of parts) truths.fill(NO, start, end);
      let rowsAt: ((line: number) => number[]) | null = null;
      const found = ahead?.findPhrase(files, phrase, signal) ?? findPhrase(files, phrase, signal);
      for await (const { of, lines, snippets, isLast } of found) {
        rowsAt ??= this.rowFinder(of.isScores, of.start, of.end);
        // The raw bytes do not show which kind of turn contains the phrase.
        this.markHits(truths, lines, term.scope === null && !of.hasScores ? snippets : null, rowsAt);
        if (!isLast) continue;
        rowsAt = null;
        this.run.reader.assertUnchanged(of.own);
      }
      this.clearAgentless(truths);
    }
  }

  /** A hit is certain if it has a snippet and its line is a single rollout. */
  private markHits(
    truths: Truths,
    lines: number[],
    snippets: (string | null)[] | null,
    rowsAt: (line: number) => number[],
  ): void {
    const { table } = this;
    const hasItems = table.once("has items", () => table.hasNumbers("item"));
    for (let at = 0; at < lines.length; at++) {
      const rows = rowsAt(lines[at] as number);
      const isAlone = rows.length === 1 && !(hasItems && table.number("item", rows[0] as number) > 0);
      for (const row of rows) truths[row] = isAlone && snippets && snippets[at] !== null ? YES : MAYBE;
    }
  }

  /** The returned function must be called with lines in ascending order. */
  private rowFinder(isScores: boolean, start: number, end: number): (line: number) => number[] {
    const lines = this.table.numbersIn(isScores ? "scoreLine" : "line", start, end);
    if (isScores) {
      const byLine = new Map<number, number[]>();
      for (let at = 0; at < lines.length; at++)
        getOrAdd(byLine, lines[at] as number, (): number[] => []).push(start + at);
      return (line) => byLine.get(line) ?? [];
    }
    let next = 0;
    return (line) => {
      while (next < lines.length && (lines[next] as number) < line) next++;
      const rows = [];
      while (next < lines.length && lines[next] === line) rows.push(start + next++);
      return rows;
    };
  }

  private evaluate(terms: Term[], ofTerm: (term: SimpleTerm) => Truths): Truths {
    let all: Truths | undefined;
    for (const term of terms) {
      let own: Truths;
      if (term.kind === "group") {
        own = this.filled(NO);
        for (const option of term.options) keepGreatest(own, this.evaluate(option, ofTerm));
        if (term.isNegated) own = negated(own);
      } else own = ofTerm(term);
      all = all ? keepLeast(all, own) : own.slice();
    }
    return all ?? this.filled(YES);
  }

  private ofTerm(term: SimpleTerm): Truths {
    if (term.kind === "text") return term.isNegated ? negated(this.ofText(term)) : this.ofText(term);
    const own = getOrAdd(this.fields, term, () => this.ofField(term));
    const text = term.fallback && this.ofTerm(term.fallback);
    return text ? own.map((truth, row) => (truth === MAYBE ? (text[row] as number) : truth)) : own;
  }

  private ofText({ pattern }: TextTerm): Truths {
    return getOrAdd(this.texts, pattern, () => this.clearAgentless(this.filled(MAYBE)));
  }

  /** An attempt in which no agent ran has no text. */
  private clearAgentless(truths: Truths): Truths {
    if (this.table.parts.every(({ segment }) => segment.words.get("rollout")?.codes === 1)) return truths;
    const { codes } = this.table.words("rollout");
    for (let row = codes.indexOf(0); row >= 0; row = codes.indexOf(0, row + 1)) truths[row] = NO;
    return truths;
  }

  /** `MAYBE` where the term's fallback or the rollout's text decides. */
  private ofField(term: Exclude<SimpleTerm, TextTerm>): Truths {
    const holds = term.isNegated ? NO : YES;
    const lacking = term.fallback ? MAYBE : YES - holds;
    if (term.kind === "word") {
      const columns = this.wordColumns(term);
      const truths = asksForTurnFlag(term)
        ? this.clearAgentless(this.filled(MAYBE))
        : this.filled(columns.length === 0 ? lacking : YES - holds);
      const test = wordTest(term);
      for (const { codes, values } of columns) {
        const fits = Uint8Array.from(values, (value) => Number(test(value)));
        for (let row = 0; row < codes.length; row++) if (fits[codes[row] as number]) truths[row] = holds;
      }
      const booleans = booleansIn(term);
      if (booleans)
        numbersOf(this.table, term.field)?.forEach((number, row) => {
          if (!Number.isNaN(number)) truths[row] = booleans.includes(number) ? holds : YES - holds;
        });
      const isAtPath =
        term.field === "run" && this.table.size > 0 && isEndOfPath(term, this.table.word("field.path", 0));
      return isAtPath ? truths.fill(holds) : truths;
    }
    if (isMeasure(term.field)) return this.clearAgentless(this.filled(MAYBE));
    const truths = this.filled(lacking);
    const numbers = numbersOf(this.table, term.field) ?? [];
    const test = numberTest(term);

    for (let row = 0, last = NaN, truth = lacking; row < numbers.length; row++) {
      const number = numbers[row] as number;
      if (Number.isNaN(number)) continue;
      if (number !== last) truth = test((last = number)) ? holds : YES - holds;
      truths[row] = truth;
    }
    return truths;
  }

  private wordColumns({ field }: WordTerm): Words[] {
    const { run, table } = this;
    const own = wordsOf(run, table, field);
    return [...(own ? [own] : []), ...(field === "task" ? [table.words("label"), attemptIds(table)] : [])];
  }

  private filled(truth: number): Truths {
    return new Uint8Array(this.table.size).fill(truth);
  }
}

function negated(truths: Truths): Truths {
  const result = new Uint8Array(truths.length);
  for (let row = 0; row < truths.length; row++) result[row] = YES - (truths[row] as number);
  return result;
}

function keepLeast(into: Truths, other: Truths): Truths {
  for (let row = 0; row < into.length; row++)
    if ((other[row] as number) < (into[row] as number)) into[row] = other[row] as number;
  return into;
}

export function keepGreatest(into: Truths, other: Truths): Truths {
  for (let row = 0; row < into.length; row++)
    if ((other[row] as number) > (into[row] as number)) into[row] = other[row] as number;
  return into;
}
