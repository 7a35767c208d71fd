import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { compareScores } from "../../src/core/analysis/compare";
import { Catalogue } from "../../src/core/catalogue/catalogue";
import { programUses } from "../../src/core/query/measures";
import { relatedFilesOf } from "../../src/core/rollouts/related-files";
import { chooseReport, listReports } from "../../src/core/sources/swe/choose-report";
import { discoverRuns, locateRun } from "../../src/core/sources/locate";
import { diffStretches } from "../../src/lib/diff-lines";
import { attemptsOf, exported, openRun } from "../support/analysis";
import { tempFolder, write } from "../support/files";
import { writeJob, writeJson, writeTrial } from "../support/sources/harbor";
import { patchOf, writeMini, writeReport } from "../support/sources/mini-swe-agent";
import { sweAgentTrajectory } from "../support/sources/swe-agent";

const A = "acme__app-1";
const B = "acme__app-2";
const C = "acme__app-3";
const D = "acme__app-4";

function project(ids: string[] = [A, B]) {
  const root = tempFolder();
  const run = join(root, "output", "nightly");
  for (const id of ids) writeMini(run, id);
  return { root, run };
}

function writeSummary(root: string, runId: string, lists: Record<string, string[]>, changes: object = {}) {
  return writeJson(join(root, `acme__small.${runId}.json`), {
    total_instances: 10,
    submitted_instances: Object.values(lists).flat().length,
    resolved_instances: lists.resolved_ids!.length,
    ...lists,
    ...changes,
  });
}

const scoresOf = async (path: string) =>
  attemptsOf(await openRun(path)).map(({ rollouts }) => rollouts[0]!.score);

describe("reports", () => {
  test("give scores and both rates, and an error of the harness is no score", async () => {
    const { root, run } = project([A, B, D]);
    writeMini(run, C, { exit_status: "LimitsExceeded", submission: "" });
    writeReport(root, "first", A, true);
    writeReport(root, "first", B, false);
    writeSummary(root, "first", {
      resolved_ids: [A],
      unresolved_ids: [B],
      empty_patch_ids: [C],
      error_ids: [D],
    });
    expect(await scoresOf(run)).toEqual([1, 0, 0, null]);
    expect((await openRun(run)).reader.overview().rewards).toMatchObject({
      failedAttempts: 1,
      truncatedAttempts: 1,
      audit: { status: "matches" },
      headlines: [
        { stated: 0.1, recomputed: 0.1 },
        { stated: 0.25, recomputed: 0.25 },
      ],
    });
    write(
      join(root, "logs", "run_evaluation", "first", "acme__small", D, "run_instance.log"),
      ">>>>> Patch Apply Failed:",
    );
    expect(await scoresOf(run)).toEqual([1, 0, 0, 0]);
    expect(await scoresOf(join(run, A))).toEqual([1]);
  });

  test("of sb-cli fit by their run id, and others can be chosen", async () => {
    const { root, run } = project();
    const writeOwn = (runId: string, resolved: string, unresolved: string) =>
      writeJson(join(root, "sb-cli-reports", `swe-bench_lite__test__${runId}.json`), {
        total_instances: 300,
        submitted_instances: 2,
        resolved_instances: 1,
        resolved_ids: [resolved],
        unresolved_ids: [unresolved],
      });
    writeOwn("retry", B, A);
    expect(await scoresOf(run)).toEqual([null, null]);
    writeOwn("nightly", A, B);
    expect(await scoresOf(run)).toEqual([1, 0]);
    await chooseReport(run, "retry");
    expect(await scoresOf(run)).toEqual([0, 1]);
  });

  test("are audited against their summary", async () => {
    const { root, run } = project();
    for (const id of [A, B]) writeReport(root, "first", id, false);
    writeSummary(root, "first", { resolved_ids: [A], unresolved_ids: [B] });
    expect((await openRun(run)).reader.overview().rewards!.audit!.status).toBe("differs");
  });

  test("of the same model's other run are not taken, nor one of a patch that has since changed", async () => {
    const { root, run } = project([A, B, C]);
    for (const id of [A, B, C]) writeReport(root, "other", id, true, patchOf("something else"));
    writeSummary(root, "other", { resolved_ids: [A, B, C] });
    expect(await scoresOf(run)).toEqual([null, null, null]);
    for (const id of [A, B, C]) writeReport(root, "own", id, true);
    writeMini(run, C, { submission: patchOf("a second try") });
    expect(await scoresOf(run)).toEqual([1, 1, null]);
  });

  test("that name only the model wait to be chosen if the model has another run, unless their run id is the run's name", async () => {
    const { root, run } = project();
    const other = writeSummary(root, "other", { resolved_ids: [A, B] });
    expect(await scoresOf(run)).toEqual([1, 1]);
    writeMini(join(run, "..", "weekly"), A);
    expect(await scoresOf(run)).toEqual([null, null]);
    expect((await openRun(run)).reader.overview().findings).toMatchObject([{ code: "report-not-chosen" }]);
    rmSync(other);
    rmSync(join(writeReport(root, "other", A, true), "..", "patch.diff"));
    expect(await scoresOf(run)).toEqual([null, null]);
    await chooseReport(run, "other");
    expect(await scoresOf(run)).toEqual([1, null]);

    const named = project();
    writeMini(join(named.run, "..", "weekly"), A);
    writeSummary(named.root, "nightly", { resolved_ids: [B], unresolved_ids: [A] });
    expect(await scoresOf(named.run)).toEqual([0, 1]);
  });

  test("are not guessed among, until one is chosen", async () => {
    const { root, run } = project();
    writeSummary(root, "first", { resolved_ids: [A], unresolved_ids: [B] });
    const second = writeSummary(root, "second", { resolved_ids: [A, B] });
    const findings = async () => (await openRun(run)).reader.overview().findings;
    expect(await scoresOf(run)).toEqual([null, null]);
    expect(await findings()).toMatchObject([
      { code: "report-not-chosen", message: expect.stringMatching(/first.*second.*choose-report/) },
    ]);
    expect(await listReports(run)).toHaveLength(2);
    await expect(chooseReport(run, "acme")).rejects.toThrow("exactly one");
    await chooseReport(run, "second");
    expect([await scoresOf(run), await findings()]).toEqual([[1, 1], []]);
    rmSync(second);
    expect(await scoresOf(run)).toEqual([null, null]);
    write(join(run, "rollscope-report.json"), '{"version": 2, "reports": []}');
    await expect(chooseReport(run, "first")).rejects.toThrow("a newer Rollscope");
  });

  test("that come later reach the catalogue and an open viewer, and are not deleted with the run", async () => {
    const { root, run } = project();
    const onChange = vi.fn();
    const catalogue = new Catalogue({ onChange, onError: expect.unreachable });
    const look = async () => {
      await catalogue.refresh([{ root, exclude: [] }]);
      const [found] = catalogue.contents.runs;
      return { stamp: found!.stamp, mean: (await found!.card()).meanReward };
    };
    const before = await look();
    const report = writeReport(root, "first", A, true);
    const after = await look();
    expect([before.mean, after.mean, onChange.mock.calls.length]).toEqual([null, 1, 2]);
    expect(after.stamp).not.toBe(before.stamp);
    const located = await locateRun(run);
    expect(located.files).toContain(report);
    expect((await relatedFilesOf(located)).files).toEqual(located.records.map(({ file }) => file));
  });

  test("that are damaged cost one score, and so does an empty trajectory", async () => {
    const { root, run } = project([A, B, C]);
    writeReport(root, "first", A, true);
    writeFileSync(writeReport(root, "first", B, true), "{");
    writeFileSync(writeMini(run, C), "");
    expect(await scoresOf(run)).toEqual([1, null]);
    expect((await openRun(run)).reader.overview().findings).toHaveLength(2);
  });
});

test("an instance pairs by its id across tools", async () => {
  const { root, run } = project();
  writeSummary(root, "nightly", { resolved_ids: [A], unresolved_ids: [B] });
  const leaderboard = join(tempFolder(), "entry");
  const job = join(tempFolder(), "job");
  writeJob(job, 2, {});
  writeJson(join(leaderboard, "results", "results.json"), { no_generation: [], resolved: [B] });
  for (const id of [A, B]) {
    writeJson(
      join(leaderboard, "trajs", `${id}.traj`),
      sweAgentTrajectory(id, [{ role: "user", content: "Go." }]),
    );
    writeTrial(job, { task: `swe-bench/${id}`, name: `${id}__aB3dE5f` });
  }
  const log = writeJson(join(tempFolder(), "log.json"), {
    version: 2,
    status: "success",
    eval: {
      run_id: "r",
      created: "2026-01-05T10:00:00",
      task: "inspect_evals/swe_bench",
      task_id: "t",
      model: "acme/large",
    },
    samples: [A, B].map((id) => ({
      id,
      epoch: 1,
      input: "Fix it.",
      target: "",
      messages: [],
      scores: { swe: { value: 0 } },
    })),
  });
  const runs = await Promise.all([run, leaderboard, job, log].map(openRun));
  expect(runs.map(({ card }) => card.source)).toEqual(["mini-swe-agent", "swe-agent", "harbor", "inspect"]);
  for (const [at, one] of runs.entries())
    for (const other of runs.slice(at + 1)) expect(compareScores([one, other]).pairedTasks).toBe(2);
  const { tasks } = compareScores(runs.slice(0, 2));
  expect(tasks.map(({ first, second }) => [first, second])).toEqual([
    [0, 1],
    [1, 0],
  ]);
});

test("an export has neither the config nor the closing copy of the patch", async () => {
  const { root, run } = project([A]);
  writeReport(root, "first", A, true);
  const text = JSON.stringify((await exported(run, {})).written);
  expect(text).toContain("Fixed.");
  expect(text).not.toMatch(/hunter2|diff --git/);
});

test("SWE-agent's demonstrations are prompt, and its results answer their calls", async () => {
  const call = (id: string) => ({ id, function: { name: "bash", arguments: "{}" } });
  const history = [
    { role: "assistant", content: "Like this.", is_demo: true },
    { role: "user", content: "Go." },
    { role: "assistant", content: "Going.", tool_calls: [call("x"), call("y")] },
    { role: "tool", content: "Done.", tool_call_ids: ["y"] },
  ];
  const run = await openRun(writeJson(join(tempFolder(), `${A}.traj`), sweAgentTrajectory(A, history)));
  const { turns } = (await run.readAttempt(A)).rollouts[0]!;
  expect(turns.map(({ origin }) => origin)).toEqual(["prefix", "prefix", "model", "environment"]);
  expect([turns[3]!.answers, run.card.model]).toEqual([1, "acme/small"]);
});

describe("the programs that a rollout runs", () => {
  const programsIn = async (file: string) => {
    const { turns } = (await (await openRun(file)).readAttempt(A)).rollouts[0]!;
    const uses = programUses(turns.filter(({ origin }) => origin === "model"));
    return Object.fromEntries([...uses].map(([name, count]) => [name.replace("runs.", ""), count]));
  };
  const mini = (reply: object) =>
    writeMini(tempFolder(), A, {}, [
      { role: "user", content: "Go." },
      { role: "assistant", content: "", ...reply },
    ]);

  test("include SWE-agent's actions, whose fences name no language", async () => {
    const actions = ["python a.py\n", "edit 1:1\nimport os\nend_of_edit\n", "python a.py && rm a.py\n"];
    const history = actions.flatMap((action) => [
      { role: "user", content: "Go." },
      { role: "assistant", content: `Next.\n\`\`\`\n${action}\`\`\``, action },
    ]);
    const file = writeJson(join(tempFolder(), `${A}.traj`), sweAgentTrajectory(A, history));
    expect(await programsIn(file)).toEqual({ python: 2, edit: 1, rm: 1 });
  });

  test("include mini-swe-agent's XML commands", async () => {
    expect(await programsIn(mini({ content: "<mswea_bash_command>git log</mswea_bash_command>" }))).toEqual({
      git: 1,
    });
  });

  test.each([
    [["bash", "-lc", "cd src && git log"], 1],
    [["git", "log", "a;git"], 1],
    ["bash -c 'git add a; git log' | head", 2],
    ["for f in *; do git add $f; done", 1],
    ["if ! git diff; then git stash; else git log; fi", 3],
    ["(git log) && ls $(git ls-files)", 2],
    ["ls | xargs git add; ls | xargs -0 -n 1 -I{} git log {}", 2],
    ["find . -name git -exec git add {} \\; -execdir git log {} +; git log", 3],
    ["echo xargs git; ls | xargs -a git grep git; find . -exec ls git {} +", undefined],
    ["echo 'do git log' $((git))", undefined],
  ])("include those in %j", async (command, count) => {
    const call = { id: "x", function: { name: "bash", arguments: JSON.stringify({ command }) } };
    expect((await programsIn(mini({ tool_calls: [call] }))).git).toBe(count);
  });
});

test("mini-swe-agent's replies through the Responses API are the model's", async () => {
  const output = [
    { type: "message", content: [{ type: "output_text", text: "Looking." }] },
    { type: "function_call", call_id: "x", name: "bash", arguments: '{"command":"ls"}' },
  ];
  const messages = [
    { role: "user", content: "Go." },
    { object: "response", output },
    { type: "function_call_output", call_id: "x", output: "app.py" },
  ];
  const run = await openRun(writeMini(tempFolder(), A, {}, messages));
  expect((await run.readAttempt(A)).rollouts[0]!.turns.slice(1)).toMatchObject([
    { origin: "model", text: "Looking.", toolCalls: [{ name: "bash" }] },
    { role: "tool", text: "app.py", answers: 0 },
  ]);
});

test("the suffix alone makes no run", async () => {
  const folder = tempFolder();
  write(join(folder, "water.traj"), "- of Ulm ASE-Trajectory");
  writeJson(join(folder, "robot.traj.json"), [{ x: 1, y: 2 }]);
  expect(await discoverRuns(folder)).toEqual([]);
});

test("a removed line that looks like a diff's header is a removed line", () => {
  const diff = "--- a/q.sql\n+++ b/q.sql\n@@ -1,2 +1,2 @@\n--- old\n+++ new\n select 1\n--- a/b\n";
  expect(diffStretches(diff).map(({ kind }) => kind)).toEqual([
    "header",
    "hunk",
    "removed",
    "added",
    "context",
    "header",
  ]);
});
