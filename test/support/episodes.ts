import { cpSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../scripts/lib/project";
import { tempFolder, write } from "./files";

/** Invented runs, written by each version's own writer. Three have the requests that verifiers sent for them. */
export const EPISODE_FIXTURES = join(ROOT, "test", "fixtures", "episodes");
export const REAL_EPISODES = join(ROOT, "..", "shared", "samples", "episodes", "real");

export function copyEpisodes(name: string, parent = tempFolder()) {
  cpSync(join(EPISODE_FIXTURES, name), join(parent, name), { recursive: true });
  return join(parent, name);
}

export function toLines(rows: unknown[]) {
  return rows.map((row) => `${typeof row === "string" ? row : JSON.stringify(row)}\n`).join("");
}

/** Gives the folder. */
export function writeEpisodes(rows: unknown[], name = "traces.jsonl") {
  const folder = tempFolder();
  write(join(folder, name), toLines(rows));
  return folder;
}
