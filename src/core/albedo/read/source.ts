import type { LocatedRun, RunSource } from "../../rollouts/run";
import { toCard } from "../entry";
import { passLabel } from "../passes";
import { readDocuments } from "./documents";
import { listFiles } from "./integrity";
import { type FileGroup, groupRunFiles } from "./locate";
import { AlbedoReader } from "./reader";
import { textFiles } from "./texts";

export const albedoSource: RunSource = {
  async locate({ folder, files }) {
    const runs = await groupRunFiles(folder, files);
    return runs.map((run) => locatedRun(folder, run));
  },
};

function locatedRun(folder: string, { files, all, ownsFolder }: FileGroup): LocatedRun {
  const path = ownsFolder ? folder : (all[0] ?? folder);
  const open = async (signal: AbortSignal, options: { findsPasses: boolean }): Promise<AlbedoReader> => {
    const documents = await readDocuments(path, files);
    const listed = await listFiles(files, documents.verdict?.value ?? null);
    return new AlbedoReader({ folder, files, documents, listed, ...options }, signal);
  };
  return {
    path,
    folder,
    files: all,
    texts: textFiles(files),
    async card() {
      const { entry, siblings } = await readDocuments(path, files);
      return toCard(entry, passLabel(entry, siblings));
    },
    open: (signal) => open(signal, { findsPasses: true }),
    async check(signal) {
      const reader = await open(signal, { findsPasses: false });
      await reader.index();
      const { findings, duel, card } = reader.overview();
      return { findings, isPartial: card.outcome !== "failed" && duel?.audit.status === "incomplete" };
    },
  };
}
