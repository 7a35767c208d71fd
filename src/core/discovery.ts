import { resolve } from "node:path";
import { uniqueBy } from "../lib/collections";
import { walkFolders } from "../lib/io/walk";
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
export async function discover(scopes: Scope[]): Promise<Discovered> {
  const found: Discovered = { runs: [], replayFiles: [], training: [], taskSets: [] };
  for (const { folder: start, ...options } of scopes) {
    for await (const listing of walkFolders(resolve(start), options)) {
      const { folder, files } = listing;
      found.runs.push(...(await runsIn(listing)));
      found.training.push(...(await findTrainingSources(folder, files)));
      found.taskSets.push(...(await findTaskSetFiles(folder, files)));
      found.replayFiles.push(...(await findReplayFiles(folder, files)));
    }
  }
  return {
    runs: uniqueBy(found.runs, ({ path }) => path),
    replayFiles: [...new Set(found.replayFiles)],
    taskSets: uniqueBy(found.taskSets, ({ path }) => path),
    training: uniqueBy(found.training, ({ path }) => path),
  };
}
