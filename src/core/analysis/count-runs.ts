import { UsageError } from "../../lib/errors";
import type { JobContext } from "../jobs/job";
import { checkFilter } from "../query/caveats";
import { isNumberField } from "../query/fields";
import { ProbeAhead } from "../query/probe-ahead";
import { parseQuery } from "../query/query";
import { findRows } from "../query/search";
import { addressOf } from "../rollouts/address";
import type { Gap } from "../rollouts/overview";
import { locateRuns } from "../sources/locate";
import { gapsOf, openLocated } from "../sources/open-runs";
import { assertHasField, type CountedGroup, countRollouts, prepareCount } from "./count";

export interface CountOptions {
  paths: string[];
  by?: string;
  /** The bin width for a numeric field. */
  binSize?: number;
  filter?: string;
  labels?: string[];
}

export interface Counted {
  groups: CountedGroup[];
  hasFilter: boolean;
  gaps: Gap[];
  notes: string[];
}

export async function countRuns(
  { paths, by, binSize, filter = "", labels }: CountOptions,
  context: JobContext,
): Promise<Counted> {
  const { signal } = context;
  const terms = parseQuery(filter);
  const located = await locateRuns(paths, signal);
  const [only, second] = located;
  // Start searching while the table loads. A cached run already has its table, so this is skipped.
  const ahead = only && !second && !context.readRun ? ProbeAhead.start(only, terms, signal) : null;
  try {
    const runs = await openLocated(located, context, labels);
    if (by !== undefined) assertHasField(runs, by);
    if (binSize !== undefined && (by === undefined || !runs.some(({ table }) => isNumberField(table, by))))
      throw new UsageError("--bin-size needs --by with a numeric field, such as step.");
    const notes = [
      ...checkFilter(runs, terms),
      ...new Set(runs.flatMap(({ marks }) => marks?.problem ?? [])),
    ];
    const matched = [];
    for (const run of terms.length > 0 ? runs : []) {
      prepareCount(run);
      matched.push(await findRows(run, terms, signal, { ahead }));
    }
    const groups = countRollouts(runs, by ?? null, matched, binSize);
    return { groups, hasFilter: terms.length > 0, gaps: gapsOf(runs), notes };
  } finally {
    ahead?.stop();
  }
}

/** The keys that `count --json` documents. */
export function countJson({ groups, hasFilter, gaps, notes }: Counted): object {
  return {
    groups: groups.map((group) => groupJson(group, hasFilter)),
    notes: [...gaps.map(({ message }) => message), ...notes],
  };
}

function groupJson(group: CountedGroup, hasFilter: boolean): object {
  const { key, below, run, split, env, side, rollouts, matches, example } = group;
  return {
    key,
    below,
    run,
    split,
    env,
    side,
    rollouts,
    avg_reward: group.mean,
    ci95: group.interval,
    ...(hasFilter && { matches, share: matches / rollouts, avg_reward_of_matches: group.meanOfMatches }),
    address: hasFilter && matches === 0 ? null : addressOf(example.run, example.row),
  };
}
