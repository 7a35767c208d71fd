import { uniqueBy } from "../../lib/collections";
import type { JobContext } from "../jobs/job";
import { OpenRun } from "./open-run";
import { locateRuns } from "./sources";
import { runName } from "./wording";

/** Indexed. A duel that lies in two places counts once. */
export async function openRuns(paths: string[], { signal, progress }: JobContext): Promise<OpenRun[]> {
  const [located, runs] = [await locateRuns(paths), [] as OpenRun[]];
  for (const run of located) {
    const opened = await OpenRun.open(run, signal);
    progress({
      message: `Reading ${runName(opened.reader.overview().card)}`,
      fraction: runs.length / located.length,
    });
    runs.push(await opened.index());
  }
  return withoutCopies(runs);
}

export function withoutCopies(runs: OpenRun[]): OpenRun[] {
  return uniqueBy(runs, (run) =>
    JSON.stringify([
      run.reader.overview().card.id,
      run.reader.attempts().length,
      run.reader.attempts()[0]?.id,
    ]),
  );
}
