import { countWhere, groupBy } from "../../lib/collections";
import { sha256Of } from "../../lib/io/digest";
import type { JobContext } from "../jobs/job";
import { OpenRun } from "./open-run";
import { locateRuns } from "./sources";
import { runName } from "./wording";

/** Indexed. A duel that lies in two places counts once. */
export async function openRuns(paths: string[], { signal, progress, log }: JobContext): Promise<OpenRun[]> {
  const [located, runs] = [await locateRuns(paths, signal), [] as OpenRun[]];
  for (const run of located) {
    const opened = await OpenRun.open(run, signal);
    progress({
      message: `Reading ${runName(opened.reader.overview().card)}`,
      fraction: runs.length / located.length,
    });
    runs.push(await opened.index());
  }
  const distinct = withoutCopies(runs);
  for (const { located: copy } of runs.filter((run) => !distinct.includes(run)))
    log(`${copy.path} is a copy of another of these runs, and does not count again.`);
  return distinct;
}

/** Keeps the copy with the most text. An id alone proves nothing, since it may be only a folder's name. */
export function withoutCopies(runs: OpenRun[]): OpenRun[] {
  const texts = (run: OpenRun): number =>
    countWhere(run.attempts(), ({ places }) => places.rollouts !== null);
  return [...groupBy(runs, fingerprintOf).values()].map((copies) =>
    copies.reduce((best, copy) => (texts(copy) > texts(best) ? copy : best)),
  );
}

function fingerprintOf({ reader, located }: OpenRun): string {
  const { id, episodes } = reader.overview().card;
  const rows = episodes
    ? reader.attempts().map((attempt) => attempt.id)
    : reader
        .attempts()
        .filter(({ places }) => places.scores)
        .map(({ task, rollouts }) => [task, ...rollouts.map((one) => one.score ?? one.uncountedScore)].join())
        .sort();
  return rows.length === 0 ? located.path : sha256Of([id, ...rows].join("\n"));
}
