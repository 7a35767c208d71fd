import { valuesOf } from "../rollouts/attempts";
import { rangeInSnippet, snippetOf } from "../../lib/snippet";
import type { Attempt, AttemptSummary, Hit, Rollout } from "../rollouts/model";
import { measureOf } from "./measures";
import {
  booleansIn,
  findName,
  isMeasure,
  isTurnFlag,
  numberTest,
  type NumberTerm,
  type SimpleTerm,
  type Term,
  type TextTerm,
  wordTest,
  type WordTerm,
} from "./terms";
import { checklistTexts, isIn, type Text, turnTexts } from "./texts";

/** Evaluates a query on a parsed rollout. `rows.ts` gives the same answers from the table, where that is possible. */

/** Null if the answer depends on the rollout's text. */
function testField(
  term: SimpleTerm,
  attempt: AttemptSummary,
  rollout: Rollout,
  known: FieldNames,
): boolean | null {
  if (term.kind === "text") return null;
  if (term.kind === "word") {
    const booleans = booleansIn(term);
    const stored = booleans ? numberOf(term, attempt, rollout) : NaN;
    if (booleans && !Number.isNaN(stored)) return term.isNegated !== booleans.includes(stored);
    if (term.fallback && findName(term.field, known) === undefined) return null;
    const isAtPath = term.field === "run" && isEndOfPath(term, attempt.fields.path ?? "");
    return term.isNegated !== (isAtPath || wordsOf(term, attempt, rollout).some(wordTest(term)));
  }
  const number = numberOf(term, attempt, rollout);
  return Number.isNaN(number) && term.fallback ? null : term.isNegated !== numberTest(term)(number);
}

/** The names of the run's source-defined fields. A given attempt may lack some of them. */
export type FieldNames = string[];

/** Runs with the same name are distinguished by the end of their paths. */
export function isEndOfPath({ values }: WordTerm, path: string): boolean {
  return values.some((value) => path.toLowerCase().endsWith(`/${value}`));
}

/** The first hit of each term in each file, or null if the rollout does not match. */
export function matchRollout(
  terms: Term[],
  attempt: Attempt,
  rollout: Rollout,
  known: FieldNames,
): Hit[] | null {
  let texts: PlacedText[] | undefined;
  const hitsOf = ({ scope, pattern }: TextTerm): Hit[] =>
    (["rollouts", "scores"] as const).flatMap((place) => {
      texts ??= placedTexts(attempt, rollout);
      const found = texts.find(
        (text) => text.place === place && isIn(scope, text) && pattern.test(text.text),
      );
      if (!found) return [];
      const { turn, text } = found;
      const match = pattern.exec(text) as RegExpExecArray;
      return {
        rollout: rollout.id,
        turn,
        place,
        snippet: snippetOf(text, pattern) ?? "",
        marked: rangeInSnippet(match),
        offset: match.index,
      };
    });
  const matchTerm = (term: Term): Hit[] | null => {
    if (term.kind === "group") {
      const matched = term.options.map(matchAll).filter((hits) => hits !== null);
      return matched.length > 0 === term.isNegated ? null : matched.flat();
    }
    const own = testField(term, attempt, rollout, known);
    const text = term.kind === "text" ? term : term.fallback;
    if (own !== null || !text) return own ? [] : null;
    const hits = hitsOf(text);
    return hits.length > 0 === text.isNegated ? null : hits;
  };
  const matchAll = (all: Term[]): Hit[] | null => {
    // Test fields first, since they are cheap.
    if (all.some((term) => term.kind !== "group" && testField(term, attempt, rollout, known) === false))
      return null;
    const hits: Hit[] = [];
    for (const term of all) {
      const own = matchTerm(term);
      if (!own) return null;
      hits.push(...own);
    }
    return hits;
  };
  return matchAll(terms);
}

type PlacedText = Text & Pick<Hit, "turn" | "place">;

function placedTexts(attempt: Attempt, rollout: Rollout): PlacedText[] {
  const main = attempt.places.rollouts ? "rollouts" : "scores";
  return [
    ...rollout.turns.flatMap((turn, index) =>
      turnTexts(turn).map((text): PlacedText => ({
        ...text,
        turn: index,
        place: rollout.role === "reference" && turn.origin !== "prefix" ? "scores" : main,
      })),
    ),
    ...checklistTexts(attempt.checklist, rollout.id).map((text): PlacedText => ({
      ...text,
      turn: null,
      place: attempt.places.scores ? "scores" : main,
    })),
  ];
}

function wordsOf({ field }: WordTerm, attempt: AttemptSummary, rollout: Rollout): string[] {
  if (field === "side") return [rollout.side];
  if (field === "flag") {
    const turnFlags = rollout.turns.flatMap(({ flags }) => flags).filter(({ name }) => isTurnFlag(name));
    return [...attempt.flags, ...rollout.flags, ...turnFlags].map(({ name }) => name);
  }
  if (field === "mark") return [attempt.marks?.[rollout.id]?.verdict ?? "none"];
  if (field === "task") return [attempt.id, attempt.label, attempt.task];
  return [valueIn(valuesOf(attempt, rollout).fields, field) ?? ""];
}

function numberOf({ field }: NumberTerm | WordTerm, attempt: AttemptSummary, rollout: Rollout): number {
  if (isMeasure(field)) return measureOf(field, rollout.turns);
  const score = (rollout.role === "reference" ? rollout.uncountedScore : rollout.score) ?? NaN;
  if (field === "score") return score;
  if (field === "turns") return rollout.replies ?? NaN;
  if (field === "tokens") return attempt.size?.tokens ?? NaN;
  const { fields, numbers } = valuesOf(attempt, rollout);
  const found = [
    valueIn(numbers, field),
    valueIn(rollout.parts ?? {}, field, true),
    numberInWord(valueIn(fields, field) ?? ""),
    // `show` calls a score a reward.
    field.toLowerCase() === "reward" ? score : NaN,
  ];
  return found.find((value) => value !== undefined && !Number.isNaN(value)) ?? NaN;
}

/** An answer such as "42" is stored as a string, but users compare it as a number. */
export function numberInWord(word: string): number {
  return word.trim() === "" ? NaN : Number(word);
}

function valueIn<Value>(
  record: Record<string, Value>,
  field: string,
  isPart: boolean = false,
): Value | undefined {
  const name = findName(field, Object.keys(record), isPart);
  return name === undefined ? undefined : record[name];
}
