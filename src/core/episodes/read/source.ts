import { join } from "node:path";
import { isPresent } from "../../../lib/collections";
import { parseLine } from "../../../lib/formats/json-lines";
import type { LocatedRun, RunSource } from "../../rollouts/run";
import { turnTexts, unscoped } from "../../search/texts";
import { lineSchema } from "../line";
import { type EpisodeFiles, findDataset, findEpisodeFiles } from "./locate";
import { findLogs } from "./logs";
import { EpisodesReader } from "./reader";
import { turnsOf } from "./turns";

const NODE_TEXT = /(?:\[\{|\},\{|"parent":\d+,)"message":\{"role":"\w+","(?:reasoning_)?content":$/;
const SMALL_FILES = ["configs/eval.toml", "logs/latest"];

export const verifiersSource: RunSource = {
  locate: async (listing) => (await findEpisodeFiles(listing)).map(locatedRun),
};

export async function locateDataset(file: string): Promise<LocatedRun | null> {
  const files = await findDataset(file);
  return files && locatedRun(files);
}

function textsOf(line: string): string[] {
  const episode = parseLine(line, lineSchema);
  return "value" in episode ? unscoped(episode.value.traces.flatMap(turnsOf).flatMap(turnTexts)) : [];
}

function locatedRun(files: EpisodeFiles): LocatedRun {
  const own = [files.episodes, files.settings].filter(isPresent);
  return {
    path: files.path,
    folder: files.folder,
    files: own,
    texts:
      files.episodes === null
        ? []
        : [{ file: files.episodes, textsOf, turnText: NODE_TEXT, invented: ["[audio]", "tool"] }],
    // A file of another name only borrows the folder's config.
    belongings: async () =>
      files.path === files.folder
        ? [...own, ...(await findLogs(files.folder)), ...SMALL_FILES.map((name) => join(files.folder, name))]
        : [files.path],
    card: async () => (await EpisodesReader.open(files, new AbortController().signal)).card(),
    open: (signal) => EpisodesReader.open(files, signal),
    async check(signal) {
      const reader = await EpisodesReader.open(files, signal);
      await reader.index();
      return { findings: reader.findings(), isPartial: false };
    },
  };
}
