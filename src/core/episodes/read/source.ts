import { isPresent } from "../../../lib/collections";
import type { LocatedRun, RunSource } from "../../rollouts/run";
import { type EpisodeFiles, findEpisodeFiles } from "./locate";
import { EpisodesReader } from "./reader";

export const verifiersSource: RunSource = {
  locate: async (listing) => (await findEpisodeFiles(listing)).map(locatedRun),
};

function locatedRun(files: EpisodeFiles): LocatedRun {
  return {
    path: files.path,
    folder: files.folder,
    files: [files.episodes, files.settings].filter(isPresent),
    card: async () => (await EpisodesReader.open(files, new AbortController().signal)).card(),
    open: (signal) => EpisodesReader.open(files, signal),
    async check(signal) {
      const reader = await EpisodesReader.open(files, signal);
      await reader.index();
      return { findings: reader.findings(), isPartial: false };
    },
  };
}
