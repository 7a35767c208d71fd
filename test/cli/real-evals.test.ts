import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT } from "../../scripts/lib/project";
import { rollscope } from "../support/cli";
import { readJson, tempFolder } from "../support/files";
import { writeJob, writeTrial } from "../support/sources/harbor";

const REAL = join(ROOT, "..", "shared", "samples", "rollouts", "real");
const FORMATS = /^(inspect|lm-eval|harbor|mini-swe-agent|swe-agent)/;
const WITHOUT_SUB_AGENTS = "harbor/terminus-atif/trajectory.json";
/** This sample has no `patch.diff` files, so only the model's name links its report to it. */
const BY_MODEL = "mini-swe-agent/v2";

async function withReportChosen() {
  const copy = tempFolder();
  cpSync(join(REAL, BY_MODEL), copy, { recursive: true });
  await rollscope("choose-report", join(copy, "output", "deepseek_bench_dev"), "deepseek_bench_eval");
  return copy;
}

describe.skipIf(!existsSync(REAL))("real evals", () => {
  const expected: any[] = existsSync(REAL) ? readJson(join(REAL, "expected.json")) : [];
  const near = (value: number | null) => (value === null ? null : expect.closeTo(value, 7));

  test.each(expected.filter(({ format }) => FORMATS.test(format)))(
    "$path has its figures, and its phrase in one rollout",
    async (run) => {
      const path = run.path === BY_MODEL ? await withReportChosen() : join(REAL, run.path);
      const source = FORMATS.exec(run.format)![0];
      const { summary, rollouts, findings } = (await rollscope("show", path, "--json")).json();
      const unread = { code: "bad-file", message: expect.stringContaining("summary.json is missing") };
      const known = run.path === WITHOUT_SUB_AGENTS ? [expect.objectContaining(unread)] : [];
      expect([summary.source, rollouts.length, findings]).toEqual([source, run.rollouts, known]);
      expect(new Set(rollouts.map(({ task }: any) => task)).size).toBe(run.tasks);
      expect(summary.avg_reward).toEqual(near(run.mean_score));

      const { headlines = [] } = summary;
      const figure = run.tool_figure;
      if (source === "lm-eval") {
        expect(summary.audit).toBe("matches");
        const figures = typeof figure === "number" ? { [headlines[0].name]: figure } : figure;
        for (const [name, stated] of Object.entries<number>(figures))
          expect(headlines).toContainEqual({ name, stated, recomputed: near(stated), rule: null });
      } else if (source === "inspect")
        expect(headlines).toMatchObject(
          figure === null ? [] : [{ stated: near(figure), recomputed: near(figure) }],
        );
      // The samples of agents have only some of their runs' rollouts, so the figure cannot be recomputed.
      else expect(headlines[0]?.stated ?? null).toEqual(near(figure));

      if (run.phrase === null) return;
      const { stdout } = await rollscope("search", `"${run.phrase}"`, path);
      expect(stdout.trim().split("\n")).toEqual([expect.stringContaining(run.phrase)]);
    },
  );

  test("a group shows the group's figure, and each benchmark its own", async () => {
    const { stdout } = await rollscope("show", join(REAL, "lm-eval", "group"));
    expect(stdout).toMatch(/^Reported +negotiationtom\/acc,none 0\.525\. It covers 40 of the 60 rollouts/m);
    expect(stdout).toMatch(/^negotiationtom_intention .* exact_match,none 0\.200$/m);
  });
});

test("show says that a job has not finished", async () => {
  const job = tempFolder();
  writeJob(job, 3, {}, false);
  writeTrial(job, { task: "a", name: "a__aB3dE5f" });
  const { code, stderr } = await rollscope("show", job);
  expect([code, stderr]).toEqual([
    0,
    expect.stringContaining("has not finished, and has results for 1 of 3 rollouts"),
  ]);
});
