import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { version } from "../../package.json";
import { rollscope, usePulls } from "../support/cli";
import { hasRealSamples, REAL } from "../support/files";
import { htmlPage } from "../support/site";

const pulls = usePulls();
const runs = (...args: string[]) => rollscope("runs", ...args, "--dashboard-url", pulls.site.dashboardUrl);

test("lists the king, the running eval, the queue, the runs and the fails", async () => {
  const { code, stdout, stderr } = await runs();
  expect([code, stderr]).toEqual([0, expect.stringContaining("sample data")]);
  expect(stdout.match(/^\S.*/gm)).toEqual(["King", "Running", "Queue (2)", "Finished runs (7)", "Fails (4)"]);
  expect(stdout).toMatch(/e5000002 +ALBEDO-CXXVIII/);
  expect(stdout).toMatch(/07000001 .* generating +private model/);
  expect(stdout).toMatch(/c3000002 +ALBEDO-5Cedar +\d+d ago +lost +-40\.2 +56\.1 vs 96\.3 +pass 2 of 2/);
  expect(stdout).toMatch(/5ab00008 .* repo_not_found +repo\/revision not found/);
});

test("keeps the rows that hold every word", async () => {
  const { eval_runs, fails, king } = (await runs("CEDAR", "lost", "--json")).json();
  expect({ eval_runs, fails, king }).toMatchObject({
    eval_runs: [{ win_margin: -0.401852, outcome: "lost" }],
    fails: [],
    king: null,
  });
});

test.skipIf(!hasRealSamples)("lists the real dashboard's 200 runs and 200 fails", async () => {
  pulls.site.fail("dashboard.json", ({ response }) =>
    response.end(readFileSync(join(REAL, "dashboard-2026-08-07.json"))),
  );
  const listing = (await runs("--json")).json();
  expect([listing.eval_runs.length, listing.fails.length, listing.king.name, listing.sample_data]).toEqual([
    200,
    200,
    "ALBEDO-CIV",
    false,
  ]);
  expect(new Set(listing.eval_runs.map((run: any) => run.submission_id)).size).toBe(200);
  expect((await runs()).stdout.match(/^ {2}[0-9a-f]{8} /gm)).toHaveLength(401 + listing.queue.length);
});

test("a record of the wrong shape costs at most itself", async () => {
  pulls.site.dashboard.eval_runs.push(7 as any, {
    eval_run_id: "odd",
    score_king: {},
    king: [],
    artifacts: 3,
  });
  expect((await runs("--json")).json().eval_runs).toHaveLength(8);
});

test("never falls back on an old copy unless told to, and then says how old it is", async () => {
  expect((await runs("--offline")).stderr).toContain("never been loaded");
  const { stdout } = await runs();
  pulls.site.fail("dashboard.json", htmlPage);
  expect(await runs("--retries", "0")).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("is an HTML page"),
  });
  const offline = await runs("--offline");
  expect(offline.stderr).toContain("as it was loaded just now");
  expect(offline.stdout.split("\n")).toHaveLength(stdout.split("\n").length);
});

test("--version and --help succeed, and no command is bad usage", async () => {
  expect(await rollscope("--version")).toMatchObject({ code: 0, stdout: `${version}\n` });
  expect((await rollscope("pull", "--help")).code).toBe(0);
  expect([(await rollscope()).code, (await rollscope("nope")).code]).toEqual([2, 2]);
});
