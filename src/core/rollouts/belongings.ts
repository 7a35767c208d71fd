import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { contains } from "../../lib/paths";
import type { LocatedRun } from "./run";

const LEFT_BY_A_PULL = /\.(jsonl?|txt)\.part$|[\\/]\.rollscope-lock$|\.rollscope-[0-9a-f-]+\.tmp$/;

/** People keep notes and scripts beside their data, so a folder goes with its run only if it holds nothing else. */
export async function belongingsOf(run: LocatedRun): Promise<{ files: string[]; fillsFolder: boolean }> {
  const files = ((await run.belongings?.()) ?? run.files).filter((file) => existsSync(file));
  const isFilled = async (folder: string): Promise<boolean> => {
    for (const name of await readdir(folder)) {
      const path = join(folder, name);
      if (files.includes(path) || LEFT_BY_A_PULL.test(path)) continue;
      if (!files.some((file) => contains(path, file)) || !(await isFilled(path))) return false;
    }
    return true;
  };
  return { files, fillsFolder: await isFilled(run.folder) };
}
