import { getOrAdd, isPresent } from "../../lib/collections";
import { describeError, UserError } from "../../lib/errors";
import type { Handlers } from "../../lib/rpc";
import { joinParts } from "../../lib/text";
import type { ExplainRequest } from "./explain-request";
import { Filtering } from "../query/filtering";
import { labelsIdentity } from "../rollouts/labels/attachments";
import type { LocatedRun } from "../rollouts/run";
import { runName } from "../rollouts/names";
import { OpenRun } from "../rollouts/open-run";
import { gapsOf, withoutCopies } from "../sources/open-runs";
import { locateRun } from "../sources/locate";
import { caveatsOf, unsearchedIn } from "../query/caveats";
import { vocabularyOf } from "../query/vocabulary";
import { parseQuery } from "../query/query";
import type { AnalysisPages, SearchPage } from "./api";
import { compareRuns } from "./compare";
import { subjectsOf, weakSpotsPage } from "./weak-spots";
import { attemptsWith, searchRun } from "../query/search";
import type { Comparison, PairedTask, ShownTask } from "./views";
import { serveRanking, shownAt } from "./ranking-pages";

/** Reads the runs one at a time, and answers queries across all of them. An unreadable run is reported and skipped. */
export function serveAnalysis(
  paths: string[],
  signal: AbortSignal,
): {
  pages: Handlers<AnalysisPages>;
  ready: Promise<OpenRun[]>;
  pairOf: (request: ExplainRequest) => Promise<[OpenRun, OpenRun]>;
  refreshMarks: () => Promise<boolean>;
  haveLabelsChanged: () => Promise<boolean>;
} {
  const opened: OpenRun[] = [];
  const problems: string[] = [];
  const labelStamps = new Map<LocatedRun, string>();
  let isReading = true;
  let filtering: Filtering | null = null;
  const read = async (): Promise<OpenRun[]> => {
    for (const path of paths) {
      if (signal.aborted) break;
      try {
        const located = await locateRun(path);
        labelStamps.set(located, await labelsIdentity(located));
        opened.push(await OpenRun.read(located, signal));
      } catch (error) {
        problems.push(describeError(error, path));
      }
    }
    OpenRun.disambiguateNames(opened);
    isReading = false;
    return withoutCopies(opened);
  };
  const ready = read();
  const nameOf = ({ card }: OpenRun): string => runName(card);
  /** A gate can name a run outside the workspace, or some steps of one. */
  const others = new Map<string, Promise<OpenRun>>();
  const runAt = async (path: string): Promise<OpenRun> => {
    await ready;
    const known = opened.find(({ located }) => located.path === path);
    return known ?? getOrAdd(others, path, async () => OpenRun.read(await locateRun(path), signal));
  };
  /** Caches the matches already shown, since finding their snippets means reading them. */
  const listed = new Map<string, SearchPage["rows"]>();
  const rowAt = async (run: OpenRun, start: number, filter: string): Promise<SearchPage["rows"]> => {
    const key = JSON.stringify([run.located.path, start, filter]);
    const rows = listed.get(key);
    if (rows) return rows;
    const found: SearchPage["rows"] = [];
    for await (const { attempt, rollouts, hits } of searchRun(run, parseQuery(filter), signal, {
      only: [start],
    }))
      found.push({
        path: run.located.path,
        run: nameOf(run),
        attempt: attempt.id,
        label: joinParts([attempt.label, attempt.repeat], " "),
        rollouts: rollouts.map(({ side, score }) => ({ side, score })),
        snippet: hits[0]?.snippet ?? "",
        marked: hits[0]?.marked ?? [0, 0],
      });
    listed.set(key, found);
    return found;
  };

  const pages: Handlers<AnalysisPages> = {
    ...serveRanking(ready, signal),
    getRuns: () => ({
      runs: opened.map((run) => ({
        path: run.located.path,
        id: run.reader.card().id,
        name: nameOf(run),
        source: run.card.source,
        hasSteps: (run.card.steps?.count ?? 0) > 1,
        subjects: subjectsOf(run),
      })),
      total: paths.length,
      isReading,
      problems: [...new Set([...problems, ...opened.map((run) => run.marks?.problem).filter(isPresent)])],
      gaps: [...new Set(gapsOf(opened).map(({ message }) => message))],
    }),
    getVocabulary: () => vocabularyOf(opened),
    async search({ filter, count }) {
      if (filtering?.filter !== filter) {
        filtering?.cancel();
        listed.clear();
        filtering = filter === "" ? null : new Filtering(ready, filter, signal);
      }
      const own = filtering;
      await own?.settle();
      const { found = [], isSearching = false } = own ?? {};
      const rows: SearchPage["rows"] = [];
      let total = 0;
      for (const [run, matched] of found) {
        const starts = attemptsWith(run.table, matched);
        for (const start of starts.subarray(0, Math.max(0, count - total)))
          rows.push(...(await rowAt(run, start, filter)));
        total += starts.length;
      }
      const terms = isSearching ? null : parseQuery(filter);
      return {
        total,
        isSearching,
        rows,
        caveats: terms
          ? [...caveatsOf(opened, terms), ...(total === 0 ? unsearchedIn(opened, terms) : [])]
          : [],
      };
    },
    getWeakSpots: async ({ subject, by }) => weakSpotsPage(await ready, subject, by, signal),
    async compare({ paths: chosen }) {
      const runs = await Promise.all(chosen.map(runAt));
      if (runs.length < 2) throw new UserError("Choose two runs to compare.");
      const comparison = withAttempts(await compareRuns(runs, {}, signal), runs);
      return { ...comparison, notes: [...gapsOf(runs).map(({ message }) => message), ...comparison.notes] };
    },
  };
  const pairOf = async (request: ExplainRequest): Promise<[OpenRun, OpenRun]> => {
    const chosen = request.kind === "runs" ? [request.before, request.after] : [];
    const [before, after] = await Promise.all(chosen.map(runAt));
    if (!before || !after) throw new UserError("Choose two runs to compare.");
    return [before, after];
  };
  const refreshMarks = async (): Promise<boolean> => {
    if (!(await Promise.all(opened.map((run) => run.refreshMarks()))).includes(true)) return false;
    filtering?.cancel();
    filtering = null;
    return true;
  };
  const haveLabelsChanged = async (): Promise<boolean> => {
    for (const [located, stamp] of labelStamps) if ((await labelsIdentity(located)) !== stamp) return true;
    return false;
  };
  return { pages, ready, pairOf, refreshMarks, haveLabelsChanged };
}

/** Replaces each task's row numbers, which mean nothing to a viewer, with the ids of the attempts to open. */
function withAttempts(comparison: Comparison, runs: OpenRun[]): Comparison<ShownTask> {
  const shownOf = ({ first, second, firstRow, secondRow }: PairedTask): ShownTask => ({
    label: runs[0]?.table.word("label", firstRow) ?? "",
    first,
    second,
    shown: runs.slice(0, 2).map((run, at) => shownAt(run, at === 0 ? firstRow : secondRow)),
  });
  return {
    ...comparison,
    tasks: comparison.tasks.map(shownOf),
    environments: comparison.environments.map((pairing) => ({
      ...pairing,
      tasks: pairing.tasks.map(shownOf),
    })),
  };
}
