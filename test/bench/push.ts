// The memory and time of pushing a run of 1 GB to a loopback server, beside those of a run a tenth as large.
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { makeEpisodes } from "../../scripts/lib/make-episodes";
import { CLI, WORK } from "../../scripts/lib/project";
import { TestPlatform } from "../support/prime";
import { inMegabytes, measure, race, report } from "./measure";

const platform = Object.assign(await new TestPlatform().start(), { keepsBodies: false });
const scratch = join(WORK, "bench", "push");
const env = {
  PRIME_API_BASE_URL: platform.origin,
  PRIME_API_KEY: "bench",
  ROLLSCOPE_STATE_DIR: join(scratch, "state"),
};
const rows = [];
for (const [episodes, padding] of [
  [1000, 100_000],
  [10_000, 100_000],
  [200, 5_300_000],
  [100_000, 7000],
]) {
  makeEpisodes(scratch, { tasks: episodes / 4, padding });
  const name = `${inMegabytes(statSync(join(scratch, "traces.jsonl")).size)}, ${episodes} episodes`;
  const push = () => measure([[process.execPath, CLI, "push", scratch, "--yes"]], { env });
  rows.push(...(await race(name, 1, { Rollscope: push })));
  const stored = platform.evaluations.at(-1).samples;
  if (stored.length !== episodes || new Set(stored).size !== episodes)
    throw new Error("A sample was lost or repeated.");
  rmSync(scratch, { recursive: true });
}
await platform.stop();
report("Push: one run of each. The target is 1 GB in 500 MB", rows);
