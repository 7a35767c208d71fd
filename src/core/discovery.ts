import { uniqueBy } from "../lib/collections";
import { walkScopes } from "../lib/io/walk";
import type { Scope } from "../lib/scopes";
import { findReplayFiles } from "./replay/results/files";
import type { LocatedRun } from "./rollouts/run";
import { runsIn } from "./rollouts/sources";
import { findTaskSetFiles, type TaskSetFile } from "./seta/find";
import type { TrainingSource } from "./training/run";
import { findTrainingSources } from "./training/sources";

export interface Discovered {
  runs: LocatedRun[];
  replayFiles: string[];
  training: TrainingSource[];
  taskSets: TaskSetFile[];
}

/** All that Rollscope knows in these places, from one walk. */
export async function discover(scopes: Scope[], signal?: AbortSignal): Promise<Discovered> {
  const found: Discovered[] = [];
  for await (const listing of walkScopes(scopes, signal)) {
    const { folder, files } = listing;
    found.push({
      runs: await runsIn(listing),
      training: await findTrainingSources(folder, files),
      taskSets: await findTaskSetFiles(folder, files),
      replayFiles: await findReplayFiles(folder, files),
    });
  }
  return distinct(found);
}

/** Places can overlap, and what lies in several counts once. */
export function distinct(found: Discovered[]): Discovered {
  const byPath = <Item extends { path: string }>(itemsOf: (place: Discovered) => Item[]): Item[] =>
    uniqueBy(found.flatMap(itemsOf), ({ path }) => path);
  return {
    runs: byPath(({ runs }) => runs),
    replayFiles: [...new Set(found.flatMap(({ replayFiles }) => replayFiles))],
    taskSets: byPath(({ taskSets }) => taskSets),
    training: byPath(({ training }) => training),
  };
}
