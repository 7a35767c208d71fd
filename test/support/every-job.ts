import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { readJson } from "./files";
import type { TestPlatform } from "./prime";

const firstScore = (sample: string) => readJson(join(sample, "drafter", "commands.json"))[0];

/** A shell script that runs one of each job in a copy of the sample workspace, with the `rollscope` on PATH. */
export function everyJob(sample: string) {
  const jobs = [
    "pull d4",
    "show evals/d4*",
    "search 'def ' evals",
    "weak-spots evals",
    "export evals --as sft --out sft.jsonl",
    "export evals --as table --out table.arrow",
    "metrics training/run_manifest.csv",
    "seta select --selection tasks/selection.json --source tasks/tasks.parquet --out selected",
    "check evals tasks",
    "push outputs/sample-run --yes",
  ];
  const score = `cd drafter; rollscope replay ${firstScore(sample).args.join(" ")}`;
  return ["set -e", ...jobs.map((job) => `rollscope ${job}`), score].join("\n");
}

export function expectEveryJobDone(sample: string, platform: TestPlatform) {
  for (const made of [
    "sft.jsonl",
    "table.arrow",
    "selected/tasks.parquet",
    `drafter/${firstScore(sample).out}`,
  ])
    expect(existsSync(join(sample, made)), made).toBe(true);
  expect(platform.evaluations[0].samples).toHaveLength(48);
}
