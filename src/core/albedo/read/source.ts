import type { LocatedRun, RunSource } from "../../rollouts/run";
import { toCard } from "../entry";
import { passLabel } from "../passes";
import { readDocuments } from "./documents";
import { listFiles } from "./integrity";
import { groupRunFiles, type RunFiles } from "./locate";
import { AlbedoReader } from "./reader";

export const albedoSource: RunSource = {
  async locate(folder, names) {
    const runs = await groupRunFiles(folder, names);
    return runs.map(({ files, ownsFolder }) => locatedRun(folder, files, ownsFolder));
  },
};

function locatedRun(folder: string, files: RunFiles, ownsFolder: boolean): LocatedRun {
  const all = Object.values(files);
  const path = ownsFolder ? folder : (all[0] ?? folder);
  return {
    path,
    folder,
    files: all,
    async card() {
      const { entry, siblings } = await readDocuments(path, files);
      return toCard(entry, passLabel(entry, siblings));
    },
    async open(signal) {
      const documents = await readDocuments(path, files);
      const listed = await listFiles(files, documents.verdict?.value ?? null);
      return new AlbedoReader({ folder, files, documents, listed }, signal);
    },
  };
}
