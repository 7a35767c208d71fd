// Replay scoring at real dimensions, beside the PyTorch script at each of its thread counts.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { dirname, join } from "node:path";
import { ensureCondaPrefix } from "../../scripts/lib/conda";
import { CLI, ROOT, WORK } from "../../scripts/lib/project";
import { measure, type Usage } from "./measure";

const REPEATS = 5;
// The length of a request that gives about so many rounds.
const CASES = [
  { name: "replay-512", length: 245 },
  { name: "replay-50", length: 28 },
];
const SCRIPTS = join(ROOT, "test", "bench", "python");

const prefix = process.env.ROLLSCOPE_PYTHON
  ? null
  : ensureCondaPrefix("python", ["python=3.12", "pytorch-cpu", "numpy", "safetensors"], (folder) =>
      existsSync(join(folder, "bin", "python")),
    );
const python = process.env.ROLLSCOPE_PYTHON ?? (prefix && join(prefix, "bin", "python"));
if (!python)
  throw new Error(
    "Install micromamba, or set ROLLSCOPE_PYTHON to a Python with torch, numpy and safetensors.",
  );

for (const { name, length } of CASES) {
  const cwd = join(WORK, "bench", name);
  if (!existsSync(join(cwd, "commands.json"))) {
    console.log(`Generating ${cwd}. The larger case takes 7 GB, and is kept for the next run.`);
    rmSync(cwd, { recursive: true, force: true });
    mkdirSync(dirname(cwd), { recursive: true });
    const shape = [
      "--real",
      "--splits",
      "dev",
      "--adapters",
      "1",
      "--requests",
      "6",
      "--length",
      String(length),
    ];
    execFileSync(python, [
      join(SCRIPTS, "make_replay_case.py"),
      "--out",
      cwd,
      ...shape,
      "--k2-dumps",
      "",
      "--package-dumps",
      "",
    ]);
  }
  const [{ args, out }] = JSON.parse(readFileSync(join(cwd, "commands.json"), "utf8"));
  const cache = join(cwd, "cache");
  const score = (command: string[], env: NodeJS.ProcessEnv = {}) => {
    for (const path of [cache, join(cwd, out)]) rmSync(path, { recursive: true, force: true });
    const usage = measure(python, [...command, ...args], {
      cwd,
      env: { ...env, ROLLSCOPE_CACHE_DIR: cache },
    });
    return { ...usage, metrics: JSON.parse(readFileSync(join(cwd, out), "utf8")).metrics };
  };
  const rollscope = () => score([process.execPath, CLI, "replay"]);
  const baseline = (threads: number) =>
    score([python, join(SCRIPTS, "replay_baseline.py")], {
      OMP_NUM_THREADS: String(threads),
      MKL_NUM_THREADS: String(threads),
    });

  // One run of each brings the files that it reads into the page cache.
  rollscope();
  const ours = Array.from({ length: REPEATS }, rollscope).sort((one, other) => one.wall - other.wall)[
    REPEATS >> 1
  ];
  const cores = availableParallelism();
  baseline(cores);
  const counts = [...new Set([cores, Math.ceil(cores / 2), 1])];
  const theirs = counts.map((threads) => ({ threads, ...baseline(threads) }));

  const row = (tool: string, { wall, cpu, megabytes }: Usage) => ({
    tool,
    "wall time (s)": Number(wall.toFixed(2)),
    ratio: Number((wall / ours.wall).toFixed(1)),
    "CPU time (s)": Number(cpu.toFixed(1)),
    "peak memory (MB)": Math.round(megabytes),
  });
  const gaps = ["kl_candidate", "kl_baseline"].flatMap((key) =>
    ours.metrics[key].map((kl: number, at: number) => Math.abs(kl - theirs[0].metrics[key][at])),
  );
  const exact = (metrics: object) => JSON.stringify({ ...metrics, kl_candidate: null, kl_baseline: null });
  if (Math.max(...gaps) > 2e-6 || exact(ours.metrics) !== exact(theirs[0].metrics))
    throw new Error("The two results differ.");
  console.log(
    `\nReplay score: ${ours.metrics.rounds} rounds, Rollscope's median of ${REPEATS} with its cache empty`,
  );
  console.table([
    row("rollscope", ours),
    ...theirs.map((usage) => row(`PyTorch, threads: ${usage.threads}`, usage)),
  ]);
  console.log(`The KL means agree to ${Math.max(...gaps).toExponential(1)}, and all else exactly.`);
}
