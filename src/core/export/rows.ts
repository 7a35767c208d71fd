import { groupBy } from "../../lib/collections";
import { rawArray, type RawJson } from "../../lib/formats/raw-json";
import { branches, branchThrough } from "../rollouts/branches";
import type { Attempt, Rollout, Turn } from "../rollouts/model";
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

export function scoreOf({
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
  const { role, flags, turns } = rollout;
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

function provenanceOf({ attempt, rollout }: Candidate): Record<string, unknown> {
  const place = (rollout.role === "reference" ? null : attempt.places.rollouts) ?? attempt.places.scores;
  return {
    rollout: `${attempt.id}/${rollout.id}`,
    line: place?.line,
    side: rollout.side,
    score: scoreOf(rollout),
  };
}

export function sftRows(
  candidates: Candidate[],
  { include = [], minScore, conversations }: ExportChoices,
): (TrainingRow | Reason)[] {
  return candidates
    .filter(({ isMatched }) => isMatched)
    .flatMap((candidate): (TrainingRow | Reason)[] => {
      const { rollout } = candidate;
      const { turns } = rollout;
      const excluded = exclusionOf(candidate, include, minScore);
      if (excluded) return [excluded];
      const isTrained = (turn: Turn): boolean => turn.origin === "model" && !replyFault(turn, include);
      const ends = conversations
        ? new Set(
            branches(turns).flatMap(
              (path) => path.findLast((index) => turns[index] && isTrained(turns[index])) ?? [],
            ),
          )
        : [...turns.keys()].filter((index) => turns[index]?.origin === "model");
      return [...ends].map((index) => {
        const [path, reply] = [pathTo(turns, index), turns[index] as Turn];
        const fault = replyFault(reply, include) ?? faultIn(path);
        if (fault) return fault;
        const messages = toMessages(
          path,
          conversations ? (turn) => [["train", String(isTrained(turn))]] : undefined,
        );
        const parts: [string, RawJson[]][] = conversations
          ? [["messages", messages]]
          : [
              ["prompt", messages.slice(0, -1)],
              ["completion", messages.slice(-1)],
            ];
        return {
          members: [
            ...parts.map(([key, own]): [string, RawJson] => [key, rawArray(own)]),
            ...toolsMember(rollout),
          ],
          content: [...path.map(contentOf), ...toolsMember(rollout)].join(),
          provenance: { ...provenanceOf(candidate), reply: reply.reply },
          characters: lengthOf(path),
        };
      });
    });
}

/** The best goes with the worst, the second best with the second worst, and so on, so that no rollout is used twice. */
export function dpoRows(
  candidates: Candidate[],
  { include = [], minScore, minGap = DEFAULT_GAP }: ExportChoices,
): (TrainingRow | Reason)[] {
  const results: (TrainingRow | Reason)[] = [];
  const usable = candidates.filter((candidate) => {
    // A reference's score is its own, by other means than a contestant's.
    const excluded =
      exclusionOf(candidate, [
        ...include.filter((one) => one !== "references" && one !== "unscored"),
        "looped",
      ]) ?? (scoreOf(candidate.rollout) === null ? "unscored" : null);
    if (excluded && candidate.isMatched) results.push(excluded);
    return !excluded;
  });
  const score = ({ rollout }: Candidate): number => scoreOf(rollout) ?? NaN;
  const standard = ({ attempt, rollout }: Candidate): string =>
    JSON.stringify(
      attempt.details
        ? rollout.side
        : attempt.checklist.length === 0 || attempt.isRelative
          ? attempt.id
          : attempt.checklist.map(({ text, weight }) => [text, weight]),
    );
  for (const group of groupBy(usable, standard).values()) {
    const left = group.sort((one, other) => score(other) - score(one));
    for (let chosen = left.shift(); chosen; chosen = left.shift()) {
      if (!chosen.isMatched) continue;
      const rejected = left.at(-1);
      const gap = rejected ? Number((score(chosen) - score(rejected)).toPrecision(12)) : 0;
      const excluded = exclusionOf(chosen, include, minScore);
      if (excluded || !rejected || gap <= 0 || gap < minGap) results.push(excluded ?? "no-partner");
      else results.push((left.pop(), pairRow(chosen, rejected, include)));
    }
  }
  return results;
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
    Object.entries(provenanceOf(own)).map(([key, value]) => [`${prefix}_${key}`, value]);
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
    characters: lengthOf(history) + Math.max(lengthOf([good]), lengthOf([bad])),
  };
}
