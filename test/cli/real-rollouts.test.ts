import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT } from "../../scripts/lib/project";
import { rollscope } from "../support/cli";
import { readJson } from "../support/files";

const REAL = join(ROOT, "..", "shared", "samples", "rollouts", "real");
const TRAINING_FORMATS = ["verl", "trl", "wandb-table"];

describe.skipIf(!existsSync(REAL))("the real rollouts of trainers", () => {
  const expected: any[] = existsSync(REAL) ? readJson(join(REAL, "expected.json")) : [];
  const runs = expected.filter(({ format, rollouts }) => TRAINING_FORMATS.includes(format) && rollouts > 0);

  test.each(runs)("$path has its figures, and its phrase in one rollout", async (run) => {
    const path = join(REAL, run.path);
    const { summary, rollouts } = (await rollscope("show", path, "--json")).json();
    expect(summary.source).toBe(run.format);
    expect(rollouts).toHaveLength(run.rollouts);
    expect(new Set(rollouts.map(({ task }: any) => task)).size).toBe(run.tasks);
    expect(summary.avg_reward).toBeCloseTo(run.mean_score, 7);
    expect(summary.steps.map(({ step }: any) => step)).toEqual(run.steps);
    for (const [step, mean] of Object.entries<number>(run.step_means ?? {}))
      expect(summary.steps.find((one: any) => one.step === Number(step)).avg_reward).toBeCloseTo(mean, 6);
    const { stdout } = await rollscope("search", `"${run.phrase}"`, path);
    expect(stdout.trim().split("\n")).toEqual([expect.stringContaining(run.phrase)]);
  });

  test("the TRL run is linked to its later launch", async () => {
    const run = runs.find(({ format }) => format === "trl");
    const path = join(REAL, run.path);
    expect((await rollscope("show", path)).stdout).toContain("step means match runs/Aug03");
    const { steps } = (await rollscope("show", path, "--json")).json().summary;
    for (const { logged, avg_reward: mean } of steps) expect(logged).toBeCloseTo(mean, 6);
    const total = steps.reduce((sum: number, { logged }: any) => sum + logged, 0);
    expect(total / steps.length).toBeCloseTo(run.tool_figure, 7);
  });

  test("the TRL run's dip and its single slice each lead to what is behind them", async () => {
    const path = join(REAL, "trl", "addition");
    expect((await rollscope("explain", path)).stdout).toContain(
      "compare steps 42 to 54 with steps 29 to 41.",
    );
    expect((await rollscope("weak-spots", path)).stdout).toMatch(
      /all 480 rollouts are in the same slice.*\n.*pass --by step\./,
    );
  });

  test("tables without rollouts are refused, each with its reason", async () => {
    const { code, stderr } = await rollscope("show", join(REAL, "wandb-table", "no-rollouts"));
    expect(code).toBe(1);
    expect(stderr).toMatch(/is an empty W&B table.*chosen_text, rejected_text/);
  });
});
