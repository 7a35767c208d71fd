// A literal phrase in 1 GB of rollouts, beside a Python loop of json.loads and ripgrep.
import { spawnSync } from "node:child_process";
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { makeRun } from "../../scripts/lib/make-run";
import { CLI, ROOT, WORK } from "../../scripts/lib/project";
import { median, sum } from "../../src/lib/stats/basic";
import { measure, type Usage } from "./measure";

const python = process.env.ROLLSCOPE_PYTHON ?? "python3";
const hasRipgrep = spawnSync("rg", ["--version"]).status === 0;
if (!hasRipgrep) console.log("There is no rg on PATH, so ripgrep is left out.");
const PHRASES = { rare: "segfault in the tokenizer", common: "sed -n" };

const folder = join(WORK, "bench", "search");
const files = ["generated-samples.jsonl", "scoring-results.jsonl"].map((name) => join(folder, name));
rmSync(folder, { recursive: true, force: true });
let made = 0;
makeRun(folder, {
  runId: "search",
  samples: 5800,
  rowBytes: 175_000,
  edit: (row) =>
    ++made % 1000 === 0
      ? { ...row, challenger_turns: [...row.challenger_turns!, { role: "user", content: PHRASES.rare }] }
      : row,
});

const rows = [];
for (const [kind, phrase] of Object.entries(PHRASES)) {
  const commands: Record<string, string[]> = {
    Rollscope: [process.execPath, CLI, "search", `"${phrase}"`, folder],
    Python: [python, join(ROOT, "test", "bench", "python", "search.py"), phrase, ...files],
    // Only the number of each line: the lines themselves would be most of a gigabyte.
    ...(hasRipgrep && { ripgrep: ["rg", "-i", "-F", "-n", "--max-columns", "1", phrase, ...files] }),
  };
  const linesOf = (tool: string, pattern: RegExp) => {
    const { stdout } = spawnSync(commands[tool][0], commands[tool].slice(1), {
      encoding: "utf8",
      maxBuffer: 1e8,
    });
    return [...stdout.matchAll(pattern)].map(([, line]) => line);
  };
  const [ours, theirs] = [linesOf("Rollscope", /\.jsonl:(\d+):/g), linesOf("Python", /(\d+)/g)];
  if (ours.length === 0 || ours.join() !== theirs.join())
    throw new Error(`Rollscope found ${ours.length} lines with "${phrase}", and Python ${theirs.length}.`);
  const runs = Object.fromEntries(Object.keys(commands).map((tool) => [tool, [] as Usage[]]));
  // By turns, so that a busy spell of the machine slows all.
  for (let round = 0; round < 5; round++)
    for (const [tool, command] of Object.entries(commands))
      runs[tool].push(measure(python, command, { cwd: folder, env: {} }));
  const wall = (tool: string) => median(runs[tool].map((usage) => usage.wall))!;
  for (const tool of Object.keys(commands))
    rows.push({
      phrase: kind,
      lines: ours.length,
      tool,
      "wall (s)": Number(wall(tool).toFixed(2)),
      "of Rollscope's": Number((wall(tool) / wall("Rollscope")).toFixed(2)),
      "peak (MB)": Math.round(Math.max(...runs[tool].map(({ megabytes }) => megabytes))),
    });
}
console.log(
  `\nSearch of ${Math.round(sum(files.map((file) => statSync(file).size)) / 1e6)} MB: the median of five. The targets are Python at 10 or more, ripgrep at 0.2 or more, and 200 MB`,
);
console.table(rows);
rmSync(folder, { recursive: true });
