import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../../lib/errors";
import type { Handlers } from "../../lib/rpc";
import { joinParts } from "../../lib/text";
import { weakSpotsPage } from "../analysis/weak-spots";
import { hasStepsInNames } from "../link/located";
import { vocabularyOf } from "../query/vocabulary";
import { parseQuery } from "../query/query";
import { spansOf } from "../query/spans";
import { searchedTexts } from "../query/terms";
import { withinTimeLimit } from "../query/time-limit";
import { watchedCurves } from "../watch/curves";
import { chooseColumns } from "./columns";
import { curveOf } from "./curve";
import { Groups } from "./group-views";
import { HitFinder } from "./hit-views";
import { Listing } from "./listing";
import type { Attempt, Mark, Rollout } from "../rollouts/model";
import { describeJoined, withLabels } from "../rollouts/labels/joined";
import type { OpenRun } from "../rollouts/open-run";
import { taskMeans } from "./task-means";
import { isInlineImage, textOf, viewBranch, viewRollout } from "./turn-views";
import type {
  ColumnsQuery,
  ColumnsView,
  MarkChange,
  MarkEdit,
  MarkTarget,
  NoteView,
  RolloutAddress,
  RunPages,
} from "./viewer-api";
import { attemptAt, attemptIdAt, findAttempt } from "../rollouts/attempts";

const MAX_REPEATS = 500;
// Above this many rollouts, summarising the rewards is too slow for the first screen.
const MAX_ROWS_WITH_REWARDS = 50_000;
const PIECE_CHARACTERS = 500_000;
// A typical run is indexed within this time, so its pending state never flashes.
const FIRST_ANSWER_WAIT_MS = 40;
// The time a page needs to draw a rollout, and the longest that indexing waits for the page to request one.
const DRAWING_MS = 300;
const MAX_HOLD_MS = 10_000;

export interface ServedPages {
  pages: Handlers<RunPages>;
  indexing: Promise<void>;
  listing: Listing;
  /** `roots` are the workspace's folders. Calls must not overlap, since each reads the mark that it changes. */
  editMark: (edit: MarkEdit, roots: string[]) => Promise<void>;
  readNote: (target: MarkTarget) => Promise<NoteView | null>;
}

const NO_MARK: Mark = { verdict: null, note: "" };

/**
 * Starts indexing a run, and answers a viewer's calls from whatever has been read so far. With `opensAtSteps`, only the
 * requested steps are read until a rollout is on screen.
 */
export function servePages(
  run: OpenRun,
  signal: AbortSignal,
  hitFinder: HitFinder = new HitFinder(),
  opensAtSteps: boolean = false,
): ServedPages {
  const { reader } = run;
  let failure: Error | null = null;
  let recent: { id: string; attempt: Promise<Attempt> }[] = [];

  // Indexing uses every core, so without this delay a click on a curve would be slower for longer runs.
  let onFirstScreen = (): void => undefined;
  const firstScreen = new Promise<void>((resolve) => (onFirstScreen = resolve));
  const holdsBack = opensAtSteps && reader.indexSteps !== undefined && hasStepsInNames(run.located);
  const start = (): Promise<unknown> => Promise.race([firstScreen, sleep(MAX_HOLD_MS, null, { ref: false })]);

  const indexing = (holdsBack ? start().then(() => run.index()) : run.index()).then(
    () => {
      recent = [];
    },
    (error: unknown) => {
      failure = error instanceof Error ? error : new Error(String(error));
    },
  );

  const listing = new Listing(run, indexing, signal);

  // A view requests an attempt and then each of its columns, so one parse is cached for all of them. Two attempts can
  // be visible, and a third can be chosen for a column in another group.
  const attemptFor = (id: string): Promise<Attempt> => {
    const found = recent.find((kept) => kept.id === id) ?? { id, attempt: reader.readAttempt(id) };
    recent = [found, ...recent.filter((kept) => kept !== found)].slice(0, 3);
    return found.attempt.then((attempt) => run.withMarks(attempt));
  };

  const rolloutFor = async (address: RolloutAddress): Promise<Rollout> => {
    const rollout = (await attemptFor(address.attempt)).rollouts.find(({ id }) => id === address.rollout);
    if (!rollout) throw new UserError(`${address.attempt} has no rollout "${address.rollout}".`);
    return rollout;
  };

  const getColumns = async (query: ColumnsQuery): Promise<ColumnsView> => {
    const { attempt: id, choices, filter, isGrouped } = query;
    const attempt = await attemptFor(id);
    // The list reports filter errors.
    const hits = await Promise.resolve()
      .then(() => hitFinder.find(run, attempt, filter))
      .catch(() => []);
    const otherId = choices[1]?.attempt;
    // A resumed run may no longer have this attempt.
    const other = otherId === undefined ? null : await attemptFor(otherId).catch(() => null);
    const { table } = run;
    const row = isGrouped ? Groups.of(table)?.counterpart(findAttempt(table, id)) : undefined;
    const counterpart = row === undefined ? null : await attemptFor(attemptIdAt(table, row));
    return { shown: chooseColumns(attempt, other, choices, hits, counterpart), hits };
  };

  /** Reloads the marks from disk first, because another viewer may have changed them. */
  const addressOf = async (target: MarkTarget): Promise<RolloutAddress | undefined> => {
    await indexing;
    await run.refreshMarks();
    return "rollout" in target ? target : (await getColumns(target)).shown[target.position];
  };

  const pages: Handlers<RunPages> = {
    async getOverview() {
      await Promise.race([indexing, sleep(FIRST_ANSWER_WAIT_MS)]);
      if (failure) throw failure;
      const withoutRewards = run.table.size > MAX_ROWS_WITH_REWARDS && reader.card().steps !== null;
      const overview = reader.overview({ withoutRewards });
      const { joined, findings } = run.labels;
      return {
        ...overview,
        isFromSummaries: run.isFromSummaries,
        facts: [
          ...overview.facts,
          ...joined.map((own, at) => ({
            label: at === 0 ? "Labels" : `Labels ${at + 1}`,
            value: describeJoined(own),
          })),
        ],
        findings: [...overview.findings, ...findings],
      };
    },
    getRewards: () => indexing.then(() => reader.overview().rewards),
    listAttempts: (query) => listing.page(query),
    findAttempt: ({ attempt, ...query }) => listing.indexOf(query, attempt),
    getCurve: () => curveOf(run),
    getShares: ({ filter }) => listing.shares(filter),
    getWatched: () => indexing.then(() => watchedCurves(run, signal)),
    getGroup({ attempt, filter }) {
      const row = findAttempt(run.table, attempt);
      return row < 0 ? null : (Groups.of(run.table)?.detail(row, listing.matcher(filter)) ?? null);
    },
    getVocabulary: () => vocabularyOf([run]),
    getColumns,
    findSpans({ filter, term: index, texts }) {
      const term = searchedTexts(parseQuery(filter))[index];
      return term ? withinTimeLimit([term], () => spansOf(term.pattern, texts)) : [];
    },
    getWeakSpots: ({ by }) => indexing.then(() => weakSpotsPage([run], null, by, signal)),
    async getAttempt({ attempt: id }) {
      const attempt = await attemptFor(id);
      const { table } = run;
      const rows =
        Groups.of(table)?.rowsAround(findAttempt(table, id)) ?? table.rowsWith("task", attempt.task);
      const repeats = rows.filter((row) => table.number("follows", row) !== 1).subarray(0, MAX_REPEATS);
      return {
        ...attempt,
        rollouts: attempt.rollouts.map((rollout) => viewRollout(withLabels(attempt, rollout))),
        repeats: Array.from(repeats, (row) => attemptAt(table, row)),
      };
    },
    async getTurns({ branch, ...address }) {
      const { turns } = await rolloutFor(address);
      if (holdsBack) setTimeout(onFirstScreen, DRAWING_MS);
      return viewBranch(turns, branch);
    },
    async getText({ turn: index, part, from, ...address }) {
      const turn = (await rolloutFor(address)).turns[index];
      return turn ? textOf(turn, part).slice(from, from + PIECE_CHARACTERS) : "";
    },
    async getImage({ turn, image, ...address }) {
      const found = (await rolloutFor(address)).turns[turn]?.images?.[image] ?? "";
      return isInlineImage(found) ? found : "";
    },
    getTaskMeans: ({ field }) => indexing.then(() => taskMeans(run.table, field)),
    getReports: () => reader.readReports(),
  };
  return {
    pages,
    indexing,
    listing,
    async editMark({ target, change }, roots) {
      const address = await addressOf(target);
      if (!address) return;
      const { marks } = await attemptFor(address.attempt);
      const mark = changedMark(marks?.[address.rollout] ?? NO_MARK, change);
      await run.setMark(address.attempt, address.rollout, mark, roots);
    },
    async readNote(target) {
      const address = await addressOf(target);
      if (!address) return null;
      const { label, repeat, marks } = await attemptFor(address.attempt);
      const rollout = await rolloutFor(address);
      return {
        target: address,
        label: joinParts([rollout.label, "of", label, repeat], " "),
        note: marks?.[rollout.id]?.note ?? "",
      };
    },
  };
}

/** The mark after the change, or null if it is now empty. */
function changedMark(mark: Mark, change: MarkChange): Mark | null {
  const next =
    "toggle" in change
      ? { ...mark, verdict: mark.verdict === change.toggle ? null : change.toggle }
      : { ...mark, note: change.isAddition ? joinParts([mark.note, change.note], " ") : change.note };
  return next.verdict === null && next.note === "" ? null : next;
}
