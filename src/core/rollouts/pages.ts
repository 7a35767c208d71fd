import { setTimeout as sleep } from "node:timers/promises";
import { countWhere, groupBy, isPresent } from "../../lib/collections";
import { UserError } from "../../lib/errors";
import type { Handlers } from "../../lib/rpc";
import { mean } from "../../lib/stats/basic";
import { difference, listAttempts, type ListQuery } from "./attempt-list";
import { branches } from "./branches";
import type { Attempt, AttemptSummary, Rollout, Turn } from "./model";
import type { RunReader } from "./run";
import type { Excerpt, RunPages, TaskDifference } from "./viewer-api";

const EXCERPT_CHARACTERS = 12_000;
const PIECE_CHARACTERS = 500_000;
// A run of the usual size is indexed in this time, and so never flashes its pending state.
const FIRST_ANSWER_WAIT_MS = 40;

/** Starts indexing a run, and answers a viewer's questions from whatever has been read so far. */
export function servePages(reader: RunReader): Handlers<RunPages> {
  let isIndexed = false;
  let failure: Error | null = null;
  let list: { key: string; rows: AttemptSummary[] } | null = null;
  let current: { id: string; attempt: Promise<Attempt> } | null = null;

  const indexing = reader.index().then(
    () => {
      isIndexed = true;
      list = current = null;
    },
    (error: unknown) => {
      failure = error instanceof Error ? error : new Error(String(error));
    },
  );

  const rowsFor = ({ filter, sort, descending }: ListQuery): AttemptSummary[] => {
    const query: ListQuery = isIndexed
      ? { filter, sort, descending }
      : { filter, sort: "file", descending: false };
    const key = JSON.stringify([query, reader.attempts().length]);
    if (list?.key !== key) list = { key, rows: listAttempts(reader.attempts(), query) };
    return list.rows;
  };

  // A view asks for an attempt and then for each of its columns: one parse serves them all.
  const attemptFor = (id: string): Promise<Attempt> => {
    if (current?.id !== id) current = { id, attempt: reader.readAttempt(id) };
    return current.attempt;
  };

  const rolloutFor = async (address: { attempt: string; rollout: string }): Promise<Rollout> => {
    const rollout = (await attemptFor(address.attempt)).rollouts.find(({ id }) => id === address.rollout);
    if (!rollout) throw new UserError(`${address.attempt} has no rollout "${address.rollout}".`);
    return rollout;
  };

  return {
    async getOverview() {
      await Promise.race([indexing, sleep(FIRST_ANSWER_WAIT_MS)]);
      if (failure) throw failure;
      return reader.overview();
    },
    listAttempts({ first, count, ...query }) {
      const rows = rowsFor(query);
      return { total: rows.length, rows: rows.slice(first, first + count) };
    },
    findAttempt: ({ attempt, ...query }) => rowsFor(query).findIndex(({ id }) => id === attempt),
    async getAttempt({ attempt: id }) {
      const attempt = await attemptFor(id);
      const rollouts = attempt.rollouts.map(({ turns, ...rollout }) => ({
        ...rollout,
        replyCount: countWhere(turns, (turn) => turn.reply !== null),
      }));
      return { ...attempt, rollouts };
    },
    async getTurns(address) {
      const { turns } = await rolloutFor(address);
      return (branches(turns).at(-1) ?? []).flatMap((index) => {
        const turn = turns[index];
        if (!turn) return [];
        const reasoning = turn.reasoning === null ? null : excerpt(turn.reasoning);
        return [{ ...turn, index, text: excerpt(shownText(turn)), reasoning }];
      });
    },
    async getText({ turn: index, part, from, ...address }) {
      const turn = (await rolloutFor(address)).turns[index];
      const text = turn && (part === "text" ? shownText(turn) : turn.reasoning);
      return text?.slice(from, from + PIECE_CHARACTERS) ?? "";
    },
    getDifferences: () => indexing.then(() => taskDifferences(reader.attempts())),
    getReports: () => reader.readReports(),
  };
}

function shownText({ text, payload }: Turn): string {
  return payload ? text.slice(...payload) : text;
}

function excerpt(text: string): Excerpt {
  let lines = text === "" || text.endsWith("\n") ? 0 : 1;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++;
  return { start: text.slice(0, EXCERPT_CHARACTERS), length: text.length, lines };
}

/** From the challenger's worst task to its best. */
function taskDifferences(attempts: readonly AttemptSummary[]): TaskDifference[] {
  const scored = attempts.filter((attempt) => difference(attempt) !== null);
  return [...groupBy(scored, (attempt) => attempt.task).values()]
    .flatMap((repeats) => {
      const [first] = repeats;
      const average = mean(repeats.map(difference).filter(isPresent));
      return first && average !== null
        ? [{ label: first.label, difference: average, attempt: first.id }]
        : [];
    })
    .sort((one, other) => one.difference - other.difference);
}
