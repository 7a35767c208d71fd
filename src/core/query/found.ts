import { addressOf } from "../rollouts/address";
import type { OpenRun } from "../rollouts/open-run";
import type { Match } from "./search";

/** A line of `search --json`. */
export interface Found {
  file: string;
  line: number;
  text: string | null;
  address: string;
  /** The remaining keys are absent for a single-phrase search, which reads no scores. */
  run?: string;
  task?: string;
  task_name?: string;
  attempt?: string;
  step?: number;
  split?: string;
  rollouts?: { id: string; side: string; score: number | null }[];
  /** The error, if the attempt or a matching rollout has the flag `failed`. */
  failure?: string;
  /** Where `text` comes from. The turn is null for a judge's reason. */
  hit_rollout?: string;
  hit_turn?: number | null;
}

/** One result for each of the attempt's records that has a hit, and always at least one. */
export function foundIn(run: OpenRun, { row, attempt, rollouts, hits }: Match): Found[] {
  const { places, task, label, numbers, fields } = attempt;
  const names = new Set(hits.length > 0 ? hits.map(({ place }) => place) : (["rollouts"] as const));
  const failure = [...rollouts, attempt]
    .flatMap(({ flags }) => flags)
    .find(({ name }) => name === "failed")?.detail;
  return Array.from(names, (name) => {
    const { file = "", line = 0 } = places[name] ?? places.scores ?? {};
    const hit = hits.find(({ place }) => place === name);
    return {
      file,
      line,
      text: hit?.snippet ?? null,
      address: addressOf(run, row, name),
      run: run.card.id,
      task,
      task_name: label,
      attempt: attempt.id,
      step: numbers.step,
      split: fields.split,
      rollouts: rollouts.map(({ id, side, score }) => ({ id, side, score })),
      failure,
      hit_rollout: hit?.rollout,
      hit_turn: hit?.turn,
    };
  });
}
