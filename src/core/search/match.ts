import { difference } from "../rollouts/attempt-list";
import type { Attempt, AttemptSummary, Hit, Rollout, RolloutSummary } from "../rollouts/model";
import { MAX_VALUES, type Vocabulary, wordFits } from "./completion";
import { PART_PREFIX, type Term, type TextTerm, WORD_FIELDS, type WordField } from "./query";
import { checklistTexts, isIn, snippetOf, turnTexts } from "./texts";

/** A query is about one rollout. An attempt matches if any of its rollouts does. */

export function passesFields(terms: Term[], attempt: AttemptSummary, rollout: RolloutSummary): boolean {
  return terms.every((term) => {
    if (term.kind === "text") return true;
    if (term.kind === "word") {
      const own = wordsOf(term.field, attempt, rollout).map((word) => word.toLowerCase());
      return (
        term.isNegated !== term.values.some((value) => own.some((word) => wordFits(term.field, word, value)))
      );
    }
    const number = numberOf(term.field, attempt, rollout);
    // Sums of weights differ in their last bits, and 0.3 must equal 0.1 + 0.2.
    const gap = number === null ? NaN : Number(number.toPrecision(12)) - term.value;
    return (
      term.isNegated !==
      { "<": gap < 0, "<=": gap <= 0, ">": gap > 0, ">=": gap >= 0, "=": gap === 0 }[term.comparison]
    );
  });
}

/** The first hit of each term in each file, or null if the text does not match. */
export function matchText(terms: TextTerm[], attempt: Attempt, rollout: Rollout): Hit[] | null {
  const main = attempt.places.rollouts ? "rollouts" : "scores";
  const placed = [
    ...rollout.turns.flatMap((turn, index) =>
      turnTexts(turn).map(
        (text) =>
          ({
            ...text,
            turn: index,
            place: rollout.role === "reference" && turn.origin !== "prefix" ? "scores" : main,
          }) as const,
      ),
    ),
    ...checklistTexts(attempt.checklist, rollout.id).map(
      (text) => ({ ...text, turn: null, place: "scores" }) as const,
    ),
  ];
  const hits: Hit[] = [];
  for (const { scope, pattern, isNegated } of terms) {
    const found = (["rollouts", "scores"] as const).flatMap(
      (place) =>
        placed.find((text) => text.place === place && isIn(scope, text) && pattern.test(text.text)) ?? [],
    );
    if (found.length > 0 === isNegated) return null;
    for (const { turn, place, text } of found)
      hits.push({
        rollout: rollout.id,
        turn,
        place,
        snippet: snippetOf(text, pattern) ?? "",
        offset: text.search(pattern),
      });
  }
  return hits;
}

export function vocabularyOf(attempts: readonly AttemptSummary[]): Vocabulary {
  const rollouts = attempts.flatMap((attempt) =>
    attempt.rollouts.map((rollout) => [attempt, rollout] as const),
  );
  const distinct = (words: string[]): string[] => [...new Set(words)].sort().slice(0, MAX_VALUES);
  const fields = (Object.keys(WORD_FIELDS) as WordField[]).filter((field) => field !== "task");
  const values = Object.fromEntries(
    fields.map((field) => [field, distinct(rollouts.flatMap((pair) => wordsOf(field, ...pair)))]),
  );
  return {
    values: {
      ...values,
      side: [...(values.side ?? []), ...(attempts.some(({ places }) => places.scores) ? ["reference"] : [])],
      mark: ["keep", "drop", "none"],
    },
    parts: distinct(rollouts.flatMap(([, { parts = {} }]) => Object.keys(parts))),
  };
}

function wordsOf(field: WordField, attempt: AttemptSummary, rollout: RolloutSummary): string[] {
  if (field === "side") return [rollout.side];
  if (field === "flag") return [...attempt.flags, ...rollout.flags].map(({ name }) => name);
  if (field === "mark") return [attempt.marks?.[rollout.id]?.verdict ?? "none"];
  if (field === "task") return [attempt.id, attempt.label];
  return attempt.fields[field]?.split("\n").filter(Boolean) ?? [];
}

function numberOf(field: string, attempt: AttemptSummary, rollout: RolloutSummary): number | null {
  if (field === "score") return rollout.role === "reference" ? rollout.uncountedScore : rollout.score;
  if (field === "delta") return difference(attempt);
  if (field === "turns") return rollout.replies ?? null;
  if (field === "tokens") return attempt.size?.tokens ?? null;
  const [parts, name] = [rollout.parts ?? {}, field.slice(PART_PREFIX.length)];
  return Object.hasOwn(parts, name) ? (parts[name] ?? null) : null;
}
