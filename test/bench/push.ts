// The memory and time of pushing a run of 1 GB to a loopback server, beside those of a run a tenth as large.
import { fork } from "node:child_process";
import { once } from "node:events";
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { makeEpisodes } from "../../scripts/lib/make-episodes";
import { CLI, ROOT, WORK } from "../../scripts/lib/project";
import { TestPlatform } from "../support/prime";
import { measure } from "./measure";

// `measure` blocks this process, so the server has one of its own.
if (process.send) {
  const platform = Object.assign(await new TestPlatform().start(), { keepsBodies: false });
  process.on("message", () => process.send!(platform.evaluations.at(-1).samples)).send(platform.origin);
} else {
  const server = fork(import.meta.filename);
  const [origin] = await once(server, "message");
  const scratch = join(WORK, "bench", "push");
  const env = {
    PRIME_API_BASE_URL: origin,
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
    const { wall, megabytes } = measure(
      process.env.ROLLSCOPE_PYTHON ?? "python3",
      [process.execPath, CLI, "push", scratch, "--yes"],
      { cwd: ROOT, env },
    );
    server.send("samples");
    const [stored] = await once(server, "message");
    if (stored.length !== episodes || new Set(stored).size !== episodes)
      throw new Error("A sample was lost or repeated.");
    const size = Math.round(statSync(join(scratch, "traces.jsonl")).size / 1e6);
    rows.push({
      "run (MB)": size,
      episodes,
      "wall (s)": Number(wall.toFixed(1)),
      "peak (MB)": Math.round(megabytes),
    });
    rmSync(scratch, { recursive: true });
  }
  server.kill();
  console.log("\nPush: one run of each");
  console.table(
    rows.map((row) => ({
      ...row,
      "peak, ratio": Number((row["peak (MB)"] / rows[0]["peak (MB)"]).toFixed(2)),
    })),
  );
}
