import type { AttemptView, HitView, RolloutView, TurnView } from "../../src/core/rollouts/viewer-api";
import { api } from "./api";

/** Which rollouts stand side by side. */

export interface Column {
  /** The attempt that the rollout belongs to, which for the second column need not be the selected one. */
  view: AttemptView;
  rollout: RolloutView;
  branch: number;
  turns: TurnView[];
  /** Tells it from the other column. */
  label: string;
}

/** What the user chose for a column. It holds for the next attempt too, as far as that has such a rollout. */
export interface Choice {
  /** Null closes the second column. */
  rollout: string | null;
  /** Another attempt than the selected one. Unless it is pinned, it holds only within its task. */
  attempt?: string;
  isPinned?: boolean;
}

export type Choices = [Choice | null, Choice | null];

/** By `branchKey`. */
export type ChosenBranches = Record<string, number>;

export function branchKey(position: number, attempt: string, rollout: string): string {
  return JSON.stringify([position, attempt, rollout]);
}

/** The attempt, what the filter finds in it, and the rollout of each column. */
export async function chooseRollouts(
  attempt: string,
  [first, second]: Choices,
  filter: string,
): Promise<{ view: AttemptView; hits: HitView[]; shown: { owner: AttemptView; rollout: RolloutView }[] }> {
  // The list says why a filter fails.
  const hits = filter === "" ? [] : await api.call("getHits", { attempt, filter }).catch(() => []);
  const view = await api.call("getAttempt", { attempt });
  // A policy is what one came to read, though a judge may have finished first.
  const ranked = [...view.rollouts].sort(
    (one, other) => Number(other.role === "policy") - Number(one.role === "policy"),
  );
  const named = (owner: AttemptView, choice: Choice | null): RolloutView | undefined =>
    owner.rollouts.find(({ id }) => id === choice?.rollout);
  // What the filter found must be on show, unless the user has asked for something else there.
  const hit = ranked.find(({ id }) => hits.some(({ rollout }) => rollout === id));
  const left = named(view, first) ?? (second?.rollout === null ? hit : undefined) ?? ranked[0];
  const other = await otherAttempt(view, second);
  const borrowed = other && named(other, second);
  const own = second?.attempt === undefined ? named(view, second) : undefined;
  const usual = view.details ? ranked.find((rollout) => rollout !== left) : ranked[1];
  const right =
    !left || second?.rollout === null
      ? undefined
      : (borrowed ?? own ?? (hit === left ? undefined : hit) ?? usual);
  const shown = [
    { owner: view, rollout: left },
    { owner: borrowed ? other : view, rollout: right },
  ].flatMap(({ owner, rollout }) => (rollout ? { owner, rollout } : []));
  return { view, hits, shown };
}

export async function loadColumns(
  attempt: string,
  choices: Choices,
  branches: ChosenBranches,
  filter: string,
): Promise<{ view: AttemptView; hits: HitView[]; columns: Column[] }> {
  const { view, hits, shown } = await chooseRollouts(attempt, choices, filter);
  const isBorrowed = shown.some(({ owner }) => owner !== view);
  const columns = shown.map(async ({ owner, rollout }, position): Promise<Column> => {
    const found =
      owner === view ? hits.find((one) => one.rollout === rollout.id && one.turn !== null) : undefined;
    const chosen = branches[branchKey(position, owner.id, rollout.id)] ?? found?.branch ?? Infinity;
    const branch = chosen < rollout.branches.length ? chosen : rollout.mainBranch;
    const turns = await api.call("getTurns", { attempt: owner.id, rollout: rollout.id, branch });
    const place = owner.task === view.task ? owner.repeat : `${owner.label} ${owner.repeat}`;
    return {
      view: owner,
      rollout,
      branch,
      turns,
      label: isBorrowed ? `${rollout.label} of ${place}` : rollout.label,
    };
  });
  return { view, hits, columns: await Promise.all(columns) };
}

async function otherAttempt(view: AttemptView, choice: Choice | null): Promise<AttemptView | null> {
  const { attempt, isPinned } = choice ?? {};
  if (attempt === undefined) return null;
  if (!isPinned && (attempt === view.id || !view.repeats.some(({ id }) => id === attempt))) return null;
  // A resume may have dropped it.
  return api.call("getAttempt", { attempt }).catch(() => null);
}
