import { mkdirSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { findOnPath, run } from "./project";

/** A folder with these conda-forge packages in it, installed once. Null where micromamba is missing or fails. */
export function ensureCondaPrefix(
  name: string,
  packages: string[],
  isWhole: (prefix: string) => boolean,
): string | null {
  const prefix = join(homedir(), ".cache", "rollscope-dev", name);
  if (isWhole(prefix)) return prefix;
  const micromamba = findOnPath("micromamba");
  if (!micromamba) return null;
  console.log(`Installing ${packages.join(", ")} in ${prefix}`);
  try {
    mkdirSync(dirname(prefix), { recursive: true });
    run(micromamba, [
      "create",
      "--yes",
      "--quiet",
      "--prefix",
      prefix,
      "--override-channels",
      "--channel",
      "conda-forge",
      ...packages,
    ]);
    return prefix;
  } catch (error) {
    rmSync(prefix, { recursive: true, force: true });
    console.error(`micromamba could not install them: ${String(error)}`);
    return null;
  }
}
