// Replaying a selection on a 500 MB source, beside the Python script that does the same.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { makeTaskSet } from "../../scripts/lib/make-task-set";
import { CLI, ROOT, run, WORK } from "../../scripts/lib/project";
import { median } from "../../src/lib/stats/basic";
import { measure, type Usage } from "./measure";

const baseline =
  process.env.ROLLSCOPE_BASELINE_SETA ?? join(ROOT, "..", "shared", "reference", "seta_select.py");
const tools = join(dirname(baseline), "..", "tools");
const python = process.env.ROLLSCOPE_PYTHON ?? "python3";
const hasBaseline =
  existsSync(baseline) && spawnSync(python, ["-c", "import pyarrow, huggingface_hub"]).status === 0;
const cases = [{ name: "one" }, { name: "25", rowGroupSize: 128 }];
const [TASKS, BLOB_BYTES] = [3083, 160_000];
if (!hasBaseline)
  console.log(
    "There is no baseline: set ROLLSCOPE_BASELINE_SETA to seta_select.py, and ROLLSCOPE_PYTHON to a Python with pyarrow and huggingface_hub.",
  );

/** By pyarrow where it is at hand, whose pages of 165 MB are the hard case. */
async function makeCase(folder: string, rowGroupSize: number | undefined) {
  if (!hasBaseline)
    return makeTaskSet(folder, { seed: 3, tasks: TASKS, blobBytes: BLOB_BYTES, rowGroupSize });
  const flags = [
    "--seed",
    "3",
    "--tasks",
    String(TASKS),
    "--blob-bytes",
    String(BLOB_BYTES),
    "--out",
    folder,
  ];
  if (rowGroupSize) flags.push("--row-group-size", String(rowGroupSize));
  run(python, [join(tools, "make_seta_case.py"), ...flags]);
  // The script reads its selection from beside itself.
  mkdirSync(join(folder, "assets"));
  writeFileSync(join(folder, "assets", "selection.json"), readFileSync(join(folder, "selection.json")));
  return writeFileSync(join(folder, "script.py"), readFileSync(baseline));
}

const rows = [];
for (const { name, rowGroupSize } of cases) {
  const folder = join(WORK, "bench", "seta");
  const source = join(folder, "tasks.parquet");
  rmSync(folder, { recursive: true, force: true });
  await makeCase(folder, rowGroupSize);
  const select = [process.execPath, CLI, "seta", "select", "--selection", "selection.json"];
  const commands: Record<string, string[]> = {
    Rollscope: select,
    "Rollscope --skip-archives": [...select, "--skip-archives"],
    ...(hasBaseline && { Python: [python, "script.py"] }),
  };
  const runs = Object.fromEntries(Object.keys(commands).map((tool) => [tool, [] as Usage[]]));
  // By turns, so that a busy spell of the machine slows all.
  for (let round = 0; round < 3; round++) {
    for (const [tool, command] of Object.entries(commands)) {
      rmSync(join(folder, tool), { recursive: true, force: true });
      const env = { HF_HUB_OFFLINE: "1", HF_ENDPOINT: "http://127.0.0.1:1" };
      runs[tool].push(measure(python, [...command, "--source", source, "--out", tool], { cwd: folder, env }));
    }
  }
  const outputs = ["Python", "Rollscope"].map((tool) => join(folder, tool, "tasks.parquet"));
  if (hasBaseline) run(python, [join(tools, "compare_parquet.py"), ...outputs]);
  const middle = (tool: string, figure: keyof Usage) => median(runs[tool].map((usage) => usage[figure]))!;
  const peak = (tool: string) => Math.max(...runs[tool].map(({ megabytes }) => megabytes));
  for (const tool of Object.keys(commands))
    rows.push({
      "row groups": name,
      "source (MB)": Math.round(statSync(source).size / 1e6),
      tool,
      "wall (s)": Number(middle(tool, "wall").toFixed(2)),
      "CPU (s)": Number(middle(tool, "cpu").toFixed(2)),
      "peak (MB)": Math.round(peak(tool)),
      ...(hasBaseline && {
        "of Python's time": Number((middle(tool, "wall") / middle("Python", "wall")).toFixed(2)),
        "of its memory": Number((peak(tool) / peak("Python")).toFixed(2)),
      }),
    });
  rmSync(folder, { recursive: true });
}
console.log("\nSETA: the median of three. The targets are at most 1 of Python's time, and 0.2 of its memory");
console.table(rows);
