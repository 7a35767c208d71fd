import { basename } from "node:path";
import { groupBy } from "../../lib/collections";
import { rawArray, type RawJson } from "../../lib/formats/raw-json";
import { branches, branchThrough } from "../rollouts/branches";
import type { Attempt, AttemptSummary, Rollout, RolloutSummary, Turn } from "../rollouts/model";
import { contentOf, faultIn, lengthOf, pathTo, toMessages, toolsMember } from "./messages";
import { DEFAULT_GAP, type ExportChoices, type Includable, type Reason } from "./options";

/** The rows that one task's rollouts give. docs/analysis.md says why they have these shapes. */

export interface Candidate {
  attempt: Attempt;
  rollout: Rollout;
  /** The filter holds for it. One for which it does not can still be `rejected`. */
  isMatched: boolean;
}

export interface TrainingRow {
  /** What a trainer reads. */
  members: [string, RawJson][];
  /** The same for rows that teach the same. */
  content: string;
  provenance: Record<string, unknown>;
  characters: number;
}

const FLAWS = ["failed", "looped", "truncated", "abandoned", "corrupted", "halved"] as const;

function scoreOf({
  role,
  score,
  uncountedScore,
}: Pick<Rollout, "role" | "score" | "uncountedScore">): number | null {
  return role === "policy" ? score : uncountedScore;
}

/** A rollout that is marked keep gets in whatever its flags and its score. */
function exclusionOf(
  { attempt, rollout }: Candidate,
  include: Includable[],
  minScore: number = -Infinity,
): Reason | null {
  const [{ role, turns }, flags] = [rollout, [...attempt.flags, ...rollout.flags]];
  const [verdict, score] = [attempt.marks?.[rollout.id]?.verdict, scoreOf(rollout)];
  const reasons: (Reason | false)[] = [
    role === "reference" && "references",
    role === "judge" && "judges",
    verdict === "drop" && "dropped",
    ...FLAWS.map((flaw) => verdict !== "keep" && flags.some(({ name }) => name === flaw) && flaw),
    turns.length === 0 && !attempt.places.rollouts && "no-text",
    role === "reference" && turns[0]?.origin !== "prefix" && "no-prompt",
    verdict !== "keep" && score === null && role === "policy" && "unscored",
    verdict !== "keep" && !((score ?? -Infinity) >= minScore) && "low-score",
  ];
  return (
    reasons.find((reason): reason is Reason => reason !== false && !include.some((one) => one === reason)) ??
    null
  );
}

function replyFault(reply: Turn, include: Includable[]): Reason | null {
  if (reply.flags.some(({ name }) => name === "unclosed") && !include.includes("unclosed")) return "unclosed";
  return lengthOf([reply]) === 0 ? "empty-reply" : null;
}

/** Where to find a rollout again. A reference's text is among the scores. */
export function provenanceOf(
  attempt: AttemptSummary,
  rollout: RolloutSummary,
): Record<string, string | number | null> {
  const place = (rollout.role === "reference" ? null : attempt.places.rollouts) ?? attempt.places.scores;
  return {
    attempt: attempt.id,
    rollout: rollout.id,
    file: place && basename(place.file),
    line: place?.line ?? null,
    side: rollout.side,
    score: scoreOf(rollout),
  };
}

/** One at a time, since each row repeats the history before it. */
export function* sftRows(
  candidates: Candidate[],
  { include = [], minScore, conversations }: ExportChoices,
): Generator<TrainingRow | Reason> {
  const isTrained = (turn: Turn): boolean => turn.origin === "model" && !replyFault(turn, include);
  for (const candidate of candidates.filter(({ isMatched }) => isMatched)) {
    const { attempt, rollout } = candidate;
    const { turns } = rollout;
    const excluded = exclusionOf(candidate, include, minScore);
    if (excluded) {
      yield excluded;
      continue;
    }
    const ends = conversations
      ? new Set(
          branches(turns).flatMap(
            (path) => path.findLast((index) => turns[index] && isTrained(turns[index])) ?? [],
          ),
        )
      : [...turns.keys()].filter((index) => turns[index]?.origin === "model");
    for (const index of ends) {
      const [path, reply] = [pathTo(turns, index), turns[index] as Turn];
      yield (
        replyFault(reply, include) ??
        faultIn(path) ?? {
          members: [
            ...(conversations ? masked(path, isTrained) : promptAndCompletion(path)),
            ...toolsMember(rollout),
          ],
          content: [...path.map(contentOf), ...toolsMember(rollout)].join(),
          provenance: { ...provenanceOf(attempt, rollout), reply: reply.reply },
          characters: lengthOf(path) + toolsLength(rollout),
        }
      );
    }
  }
}

/** A chat template puts the definitions into the prompt. */
function toolsLength(rollout: Rollout): number {
  return toolsMember(rollout)[0]?.[1].length ?? 0;
}

function masked(path: Turn[], isTrained: (turn: Turn) => boolean): TrainingRow["members"] {
  return [["messages", rawArray(toMessages(path, (turn) => [["train", String(isTrained(turn))]]))]];
}

function promptAndCompletion(path: Turn[]): TrainingRow["members"] {
  const messages = toMessages(path);
  return [
    ["prompt", rawArray(messages.slice(0, -1))],
    ["completion", rawArray(messages.slice(-1))],
  ];
}

/** The best goes with the worst that makes a pair with it, then the second best, and so on. No rollout is used twice. */
export function* dpoRows(
  candidates: Candidate[],
  { include = [], minScore, minGap = DEFAULT_GAP }: ExportChoices,
): Generator<TrainingRow | Reason> {
  // A reference's score is its own, by other means than a contestant's.
  const allowed: Includable[] = [
    ...include.filter((one) => one !== "references" && one !== "unscored"),
    "looped",
  ];
  const usable = [];
  for (const candidate of candidates) {
    const excluded =
      exclusionOf(candidate, allowed) ?? (scoreOf(candidate.rollout) === null ? "unscored" : null);
    if (!excluded) usable.push(candidate);
    else if (candidate.isMatched) yield excluded;
  }
  const score = ({ rollout }: Candidate): number => scoreOf(rollout) ?? NaN;
  const mayLose = (chosen: Candidate, other: Candidate): boolean => {
    const gap = Number((score(chosen) - score(other)).toPrecision(12));
    return gap > 0 && gap >= minGap && other.attempt.marks?.[other.rollout.id]?.verdict !== "keep";
  };
  for (const group of groupBy(usable, standardOf).values()) {
    const left = new Set(group.sort((one, other) => score(other) - score(one)));
    for (const chosen of left) {
      if (!chosen.isMatched) continue;
      const excluded = exclusionOf(chosen, include, minScore);
      let result: TrainingRow | Reason = excluded ?? "no-partner";
      for (const rejected of excluded ? [] : [...left].filter((other) => mayLose(chosen, other)).reverse()) {
        result = pairRow(chosen, rejected, include);
        if (typeof result === "string") continue;
        left.delete(rejected);
        break;
      }
      yield result;
    }
  }
}

/** The same for rollouts whose scores compare: one agent's in an environment, or a duel's under one checklist. */
function standardOf({ attempt, rollout }: Candidate): string {
  if (attempt.details) return rollout.side;
  if (attempt.checklist.length === 0 || attempt.isRelative) return attempt.id;
  return JSON.stringify(attempt.checklist.map(({ text, weight }) => [text, weight]));
}

function pairRow(chosen: Candidate, rejected: Candidate, include: Includable[]): TrainingRow | Reason {
  const [better = [], worse = []] = [chosen, rejected].map(({ rollout: { turns } }) => {
    return pathTo(turns, branches(turns)[branchThrough(turns, null)]?.at(-1) ?? -1);
  });
  const fork = better.findIndex((turn, at) => !worse[at] || contentOf(turn) !== contentOf(worse[at]));
  const [good, bad] = [better[fork], worse[fork]];
  if (good?.origin !== "model" || bad?.origin !== "model") return "no-fork";
  const history = better.slice(0, fork);
  const fault = replyFault(good, include) ?? replyFault(bad, include) ?? faultIn([...history, good, bad]);
  if (fault) return fault;
  const named = (prefix: string, own: Candidate): [string, unknown][] =>
    Object.entries(provenanceOf(own.attempt, own.rollout)).map(([key, value]) => [`${prefix}_${key}`, value]);
  return {
    members: [
      ["prompt", rawArray(toMessages(history))],
      ["chosen", rawArray(toMessages([good]))],
      ["rejected", rawArray(toMessages([bad]))],
      ...toolsMember(chosen.rollout),
    ],
    content: [...[...history, good, bad].map(contentOf), ...toolsMember(chosen.rollout)].join(),
    provenance: {
      ...Object.fromEntries([...named("chosen", chosen), ...named("rejected", rejected)]),
      reply: good.reply,
    },
    characters: lengthOf(history) + Math.max(lengthOf([good]), lengthOf([bad])) + toolsLength(chosen.rollout),
  };
}
