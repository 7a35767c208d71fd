import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CLI } from "../../scripts/lib/project";

/** Takes the sample's replay experiment as far as G2, which it fails. */
export function scoreSampleExperiment(cwd: string, cache: string) {
  const env = { ...process.env, ROLLSCOPE_CACHE_DIR: cache };
  for (const { args, out } of JSON.parse(readFileSync(join(cwd, "commands.json"), "utf8")))
    if (!out.includes("packag"))
      execFileSync(process.execPath, [CLI, "replay", ...args], { cwd, env, stdio: "ignore" });
}
