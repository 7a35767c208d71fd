import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { isPresent, uniqueBy } from "../lib/collections";
import { describeError } from "../lib/errors";
import { displayPath } from "../lib/paths";
import { sum } from "../lib/stats/basic";
import { byCodePoint } from "../lib/text";
import type { Interval } from "../lib/stats/bootstrap";
import { countRollouts } from "./analysis/count";
import { discover } from "./discovery";
import type { JobContext } from "./jobs/job";
import { vocabularyOf } from "./query/vocabulary";
import type { OpenRun } from "./rollouts/open-run";
import type { LocatedRun } from "./rollouts/run";
import { isDuelCard } from "./sources/albedo/duel";
import { locateRuns, parseAddress } from "./sources/locate";
import { gapsOf, listLocated } from "./sources/open-runs";

/** One of the `runs` of `ls --json`. */
export interface ListedRun {
  path: string;
  source: string | null;
  name: string | null;
  rollouts: number | null;
  /**
   * For a training run, the mean of its training rollouts. Null if no single mean represents the run, as with two
   * sides.
   */
  avg_reward: number | null;
  /** How many rollouts failed with an error. Absent if none did. */
  failed?: number;
  model?: string | null;
  time?: string | null;
  steps?: { first: number; last: number; count: number } | null;
  /** The verdict of a duel. Its margin is the challenger's score minus the king's. */
  duel?: { outcome: string; win_margin: number | null; required_win_margin: number | null };
  /** The figures for each split, environment and side. */
  sections?: ListedSection[];
  /** Each contender can be addressed as a separate run, `RUN@NAME`. */
  contenders?: string[];
  /** The fields available to queries and `--by`, besides those that every run has. */
  fields?: string[];
  /** Notes on data missing from these figures. */
  notes?: string[];
  /** Why it cannot be read. */
  error?: string;
}

interface ListedSection {
  split: string | null;
  env: string | null;
  side: string | null;
  rollouts: number;
  avg_reward: number | null;
  ci95: Interval | null;
}

/** The runs and training logs under these paths. Unlike `locateRuns`, it accepts a folder with no runs. */
export async function findRunsAndLogs(
  paths: string[],
  signal: AbortSignal,
): Promise<{ runs: LocatedRun[]; logs: string[] }> {
  const runs: LocatedRun[] = [];
  const logs = new Set<string>();
  for (const path of paths) {
    const isFolder = parseAddress(path).path === path && (await stat(path)).isDirectory();
    const found = isFolder ? await discover([{ root: resolve(path), exclude: [] }], signal) : null;
    for (const log of found?.training ?? []) logs.add(displayPath(log.path));
    // Only `locateRuns` can resolve a path inside a run.
    if (found?.runs.length !== 0) runs.push(...(await locateRuns([path], signal)));
  }
  return { runs: uniqueBy(runs, ({ path }) => path), logs: [...logs].sort(byCodePoint) };
}

/** Indexes the run. An unreadable run is listed with the error. */
export async function listRun(located: LocatedRun, context: JobContext): Promise<ListedRun> {
  const path = displayPath(located.path);
  context.progress({ message: `Reading ${path}`, fraction: null });
  try {
    return { path, ...figuresOf(await listLocated(located, context)) };
  } catch (error) {
    context.signal.throwIfAborted();
    const source = located.records[0]?.source ?? null;
    return { path, source, name: null, rollouts: null, avg_reward: null, error: describeError(error, path) };
  }
}

function figuresOf(run: OpenRun): Omit<ListedRun, "path"> {
  const { card, table } = run;
  const { source, name, model, time, steps, meanReward, contenders } = card;
  const groups = countRollouts([run], null);
  const { values, numbers, parts } = vocabularyOf([run]);
  const hasFailed = table.hasNumbers("hasAttemptFailed") ? table.numbers("hasAttemptFailed") : null;
  const failed = hasFailed ? table.attemptStarts.filter((row) => hasFailed[row] === 1).length : 0;
  const words = Object.entries(values).map(([field, own]) => (own?.length ? field : null));
  return {
    source,
    name,
    rollouts: sum(groups.map(({ rollouts }) => rollouts)),
    avg_reward: meanReward,
    failed: failed > 0 ? failed : undefined,
    model,
    time,
    steps,
    duel: isDuelCard(card)
      ? { outcome: card.outcome, win_margin: card.margin, required_win_margin: card.bar }
      : undefined,
    sections: groups.map(({ split, env, side, rollouts, mean, interval }) => ({
      split,
      env,
      side,
      rollouts,
      avg_reward: mean,
      ci95: interval,
    })),
    contenders,
    fields: [...new Set([...parts, ...numbers, ...words.filter(isPresent)])].filter(
      (field) => !["run", "side", "mark"].includes(field),
    ),
    notes: gapsOf([run]).map(({ message }) => message),
  };
}
