// Pulling 20 runs of real size from a site with 50 ms of latency and 20 MB/s a connection, beside the Python puller.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CLI, ROOT, WORK } from "../../scripts/lib/project";
import { SampleSite } from "../../scripts/lib/sample-site";
import { median } from "../../src/lib/stats/basic";

const [RUNS, ROUNDS, LATENCY_MS, BYTES_PER_MS, CHUNK] = [20, 3, 50, 20_000, 200_000];
const PULLER =
  process.env.ROLLSCOPE_BASELINE_PULLER ?? join(ROOT, "..", "shared", "reference", "pull_eval_rollouts.py");
const scratch = join(WORK, "bench", "pull");
const out = join(scratch, "out");

const site = await new SampleSite(join(scratch, "site")).start();
const ids = Array.from({ length: RUNS }, (_, index) => `bench-${String(index).padStart(2, "0")}`);
for (const [seed, runId] of ids.entries())
  site.addRun({ submission_id: `s-${runId}` }, { runId, samples: 100, rowBytes: 200_000, seed });

const bodies = new Map<string, Buffer>();
site.intercept = (_request, response, path) => {
  const file = path.endsWith("dashboard.json") ? null : site.fileAt(path);
  if (!file) return false;
  if (!bodies.has(file)) bodies.set(file, readFileSync(file));
  const body = bodies.get(file)!;
  void (async () => {
    await sleep(LATENCY_MS);
    const start = performance.now();
    response.writeHead(200, { "content-length": body.length });
    for (let at = 0; at < body.length; at += CHUNK) {
      await sleep(Math.max(0, start + at / BYTES_PER_MS - performance.now()));
      if (!response.write(body.subarray(at, at + CHUNK))) await once(response, "drain");
    }
    response.end();
  })();
  return true;
};

async function timed(commands: string[][]) {
  const start = performance.now();
  for (const [program, ...args] of commands) {
    const env = { ...process.env, no_proxy: "127.0.0.1", ROLLSCOPE_CACHE_DIR: join(scratch, "cache") };
    const child = spawn(program, [...args, "--out", out, "--dashboard-url", site.dashboardUrl], {
      env,
      stdio: "ignore",
    });
    const [code] = await once(child, "exit");
    if (code !== 0) throw new Error(`${program} ${args[0]} ended with exit code ${code}.`);
  }
  return (performance.now() - start) / 1000;
}

const tools: Record<string, string[][]> = { rollscope: [[process.execPath, CLI, "pull", ...ids]] };
if (existsSync(PULLER)) tools["Python puller"] = ids.map((id) => ["python3", PULLER, id]);
else console.log("There is no baseline: set ROLLSCOPE_BASELINE_PULLER to the path of pull_eval_rollouts.py.");

const seconds = Object.fromEntries(Object.keys(tools).map((name) => [name, [] as number[]]));
for (let round = 0; round < ROUNDS; round++) {
  for (const [name, commands] of Object.entries(tools)) {
    rmSync(out, { recursive: true, force: true });
    seconds[name].push(await timed(commands));
  }
}
await site.stop();

const megabytes = [...bodies.values()].reduce((total, body) => total + body.length, 0) / 1e6;
console.log(`\nPull: ${RUNS} runs, ${megabytes.toFixed(0)} MB, median of ${ROUNDS}`);
console.table(
  Object.entries(seconds).map(([tool, times]) => ({
    tool,
    "wall time (s)": Number(median(times)!.toFixed(2)),
    ratio: Number((median(times)! / median(seconds.rollscope)!).toFixed(1)),
  })),
);
rmSync(scratch, { recursive: true });
