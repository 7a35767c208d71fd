// Reading and binning a 100 MB log, beside the Python module that does the same.
import { existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { makeLog } from "../../scripts/lib/make-training";
import { CLI, ROOT, WORK } from "../../scripts/lib/project";
import { median } from "../../src/lib/stats/basic";
import { measure, type Usage } from "./measure";

const baseline =
  process.env.ROLLSCOPE_BASELINE_LOGS ?? join(ROOT, "..", "shared", "reference", "run_logs.py");
const python = process.env.ROLLSCOPE_PYTHON ?? "python3";
const READ_AND_BIN = `
import pathlib, sys
sys.path.insert(0, sys.argv[1])
import run_logs
assert run_logs.bin_training_rows(run_logs.read_train_log(pathlib.Path(sys.argv[2])))`;
const cases = [
  { name: "4 decimals", steps: 98_000, decimals: 4 },
  { name: "17 digits", steps: 77_000 },
];
if (!existsSync(baseline)) console.log("There is no baseline: set ROLLSCOPE_BASELINE_LOGS to run_logs.py.");

const rows = cases.flatMap(({ name, ...shape }) => {
  const file = join(WORK, "bench", "metrics", `${name}.log`);
  makeLog(file, { ...shape, seed: 1 });
  const time = (command: string[]) =>
    measure(python, command, { cwd: ROOT, env: { PYTHONDONTWRITEBYTECODE: "1" } });
  const tools = { Rollscope: [] as Usage[], Python: [] as Usage[] };
  // By turns, so that a busy spell of the machine slows both.
  for (let round = 0; round < 3; round++) {
    for (let repeat = 0; repeat < 3; repeat++)
      tools.Rollscope.push(time([process.execPath, CLI, "metrics", file]));
    if (existsSync(baseline)) tools.Python.push(time([python, "-c", READ_AND_BIN, dirname(baseline), file]));
  }
  const wall = (runs: Usage[]) => median(runs.map((run) => run.wall))!;
  return Object.entries(tools)
    .filter(([, runs]) => runs.length > 0)
    .map(([tool, runs]) => ({
      values: name,
      "log (MB)": Math.round(statSync(file).size / 1e6),
      tool,
      "wall (s)": Number(wall(runs).toFixed(2)),
      ratio: Number((wall(runs) / wall(tools.Rollscope)).toFixed(1)),
      "peak (MB)": Math.round(Math.max(...runs.map((run) => run.megabytes))),
    }));
});
console.log("\nMetrics: the median of nine for Rollscope, and of three for Python");
console.table(rows);
