import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { readJson } from "./files";
import type { TestPlatform } from "./prime";

/** A shell script that runs one of each job in a copy of the sample workspace, with the `rollscope` on PATH. */
export function everyJob(sample: string) {
  const jobs = [
    "runs",
    "pull d4 e5000001 e5000002",
    "compare evals/e5*",
    "show evals/d4*",
    "search 'def ' evals",
    "weak-spots evals",
    "export evals --as sft --out sft.jsonl",
    "export evals --as table --out table.arrow",
    "metrics training/run_manifest.csv",
    "seta select --selection tasks/selection.json --source tasks/tasks.parquet --out selected",
    "seta make --from tasks/selection.json --band 0.1:0.9 --out made.json",
    "check evals tasks",
    "push outputs/sample-run --yes",
  ];
  const replay = readJson(join(sample, "drafter", "commands.json")).map(
    ({ args }: any) => `replay ${args.join(" ")}`,
  );
  const lines = (commands: string[]) => commands.map((command) => `rollscope ${command}`);
  return ["set -e", ...lines(jobs), "cd drafter", ...lines(replay)].join("\n");
}

export function expectEveryJobDone(sample: string, platform: TestPlatform) {
  for (const made of [
    "sft.jsonl",
    "table.arrow",
    "selected/tasks.parquet",
    "made.json",
    "drafter/out/g2.json",
    "drafter/out/packaging-gate.json",
  ])
    expect(existsSync(join(sample, made)), made).toBe(true);
  expect(platform.evaluations[0].samples).toHaveLength(48);
}
