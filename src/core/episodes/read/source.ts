import { join } from "node:path";
import { isPresent } from "../../../lib/collections";
import type { LocatedRun, RunSource } from "../../rollouts/run";
import { type EpisodeFiles, findEpisodeFiles } from "./locate";
import { findLogs } from "./logs";
import { EpisodesReader } from "./reader";

const SMALL_FILES = ["configs/eval.toml", "logs/latest"];

export const verifiersSource: RunSource = {
  locate: async (listing) => (await findEpisodeFiles(listing)).map(locatedRun),
};

function locatedRun(files: EpisodeFiles): LocatedRun {
  const own = [files.episodes, files.settings].filter(isPresent);
  return {
    path: files.path,
    folder: files.folder,
    files: own,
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
