import { setImmediate as nextTurn } from "node:timers/promises";
import { countWhere, pickKeys } from "../../lib/collections";
import { plural } from "../../lib/text";
import type { Attempt, AttemptSummary, Hit, Rollout, RolloutSummary } from "../rollouts/model";
import type { OpenRun } from "../rollouts/open-run";
import { unknownValue } from "./completion";
import { matchText, passesFields, vocabularyOf } from "./match";
import { linesThatMayHold } from "./phrase";
import type { Term, TextTerm } from "./query";
import { withinTimeLimit } from "./time-limit";

export interface Match {
  attempt: AttemptSummary;
  rollouts: RolloutSummary[];
  hits: Hit[];
}

const BUSY_MS = 30;

export function textTerms(terms: Term[]): TextTerm[] {
  return terms.filter((term) => term.kind === "text");
}

export function matchAttempt(terms: Term[], attempt: Attempt): { rollouts: Rollout[]; hits: Hit[] } {
  const texts = textTerms(terms);
  const matched = withinTimeLimit(texts, () =>
    attempt.rollouts.flatMap((rollout) => {
      const hits = passesFields(terms, attempt, rollout) && matchText(texts, attempt, rollout);
      return hits ? { rollout, hits } : [];
    }),
  );
  return { rollouts: matched.map(({ rollout }) => rollout), hits: matched.flatMap(({ hits }) => hits) };
}

/** In file order. An attempt is read only if its fields pass and its bytes may hold each phrase. */
export async function* searchRun(
  run: OpenRun,
  terms: Term[],
  signal: AbortSignal,
  { withReferences = false } = {},
): AsyncGenerator<Match> {
  const phrases = textTerms(terms).filter(({ isNegated, literal }) => !isNegated && literal !== null);
  const possible = [];
  for (const phrase of phrases) {
    const byFile = new Map<string | undefined, Set<number>>();
    for (const source of run.located.texts)
      byFile.set(source.file, await linesThatMayHold(source, phrase, signal));
    possible.push(byFile);
  }
  // References are known only once their attempt is read.
  const asksForReferences =
    withReferences ||
    terms.some(
      (term) =>
        term.kind === "word" && term.field === "side" && !term.isNegated && term.values.includes("reference"),
    );
  const ofAttempt = terms.filter(
    (term) => term.kind === "word" && !["side", "flag", "mark"].includes(term.field),
  );
  const readsText = textTerms(terms).length > 0 || asksForReferences;
  const asksForMarks = terms.some(
    (term) =>
      term.kind === "word" && term.field === "mark" && !term.isNegated && !term.values.includes("none"),
  );
  let rested = performance.now();
  for (const attempt of run.attempts()) {
    if (performance.now() - rested > BUSY_MS) rested = (await nextTurn(), performance.now());
    signal.throwIfAborted();
    const [first = NOBODY] = attempt.rollouts;
    const hasMarkedReference =
      asksForMarks &&
      Object.keys(attempt.marks ?? {}).some((id) => attempt.rollouts.every((one) => one.id !== id));
    if (!readsText && !hasMarkedReference) {
      const rollouts = attempt.rollouts.filter((rollout) => passesFields(terms, attempt, rollout));
      if (rollouts.length > 0 || (first === NOBODY && passesFields(terms, attempt, first)))
        yield { attempt, rollouts, hits: [] };
      continue;
    }
    const places = Object.values(attempt.places);
    if (!possible.every((lines) => places.some((place) => place && lines.get(place.file)?.has(place.line))))
      continue;
    if (!passesFields(ofAttempt, attempt, first)) continue;
    const { rollouts, hits } = matchAttempt(terms, await run.readAttempt(attempt.id));
    // Without their text, which a long list of matches could not hold.
    const light = rollouts.map((rollout) =>
      pickKeys(rollout, [
        "id",
        "side",
        "role",
        "score",
        "uncountedScore",
        "flags",
        "replies",
        "model",
        "tokens",
        "parts",
      ]),
    );
    if (light.length > 0) yield { attempt, rollouts: light, hits };
  }
}

/** Why a query may find less than its writer expects. */
export function caveatsOf(runs: OpenRun[], terms: Term[]): string[] {
  const hasFields = terms.some(({ kind }) => kind !== "text");
  const textless = countWhere(
    runs,
    ({ reader }) => reader.attempts().length > 0 && reader.attempts().every(({ places }) => !places.rollouts),
  );
  return [
    hasFields && unknownValue(terms, vocabularyOf(runs.flatMap((run) => run.attempts()))),
    textless > 0 &&
      textTerms(terms).length > 0 &&
      `The contestants' text is not here in ${plural(textless, "run")}, so only references and checklists were searched there. Pull generated-samples.jsonl for the rest.`,
  ].filter((caveat) => typeof caveat === "string");
}

/** Stands in where no agent ran, so that `flag:traceless` finds the episode. */
const NOBODY: RolloutSummary = {
  id: "",
  side: "",
  role: "policy",
  score: null,
  uncountedScore: null,
  flags: [],
};
