import { readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { describe, expect, test } from "vitest";
import { compareScores } from "../../src/core/analysis/compare";
import { Catalogue } from "../../src/core/catalogue/catalogue";
import { parseQuery } from "../../src/core/query/query";
import { findRows, searchRun } from "../../src/core/query/search";
import { relatedFilesOf } from "../../src/core/rollouts/related-files";
import { discoverRuns, locateRun, parseAddress } from "../../src/core/sources/locate";
import { taskMeans } from "../../src/core/viewer/task-means";
import { cellOf, listColumn } from "../../src/core/viewer/list-columns";
import { attemptsOf, exported, openRun, signal } from "../support/analysis";
import { tempFolder, write } from "../support/files";
import {
  atif,
  exchange,
  type InventedTrial,
  writeJob,
  writeJson,
  writeTrial,
} from "../support/sources/harbor";

function jobOf(trials: Omit<InventedTrial, "name">[], metrics: Record<string, object> = {}) {
  const job = join(tempFolder(), "job");
  writeJob(job, trials.length, metrics);
  for (const [at, trial] of trials.entries()) writeTrial(job, { ...trial, name: `t${at}__aB3dE5f` });
  return job;
}

const FIRST = "t0__aB3dE5f";
const rewardsOf = async (path: string) => (await openRun(path)).reader.overview().rewards!;
const firstAttempt = async (path: string) => (await openRun(path)).readAttempt(FIRST);

describe("scores", () => {
  const trials = [
    { task: "solved" },
    { task: "slow", exception: "AgentTimeoutError", rewards: { reward: 0 } },
    { task: "crashed", exception: "NonZeroAgentExitCodeError", rewards: { reward: 1 } },
    { task: "no-sandbox", exception: "EnvironmentStartTimeoutError", rewards: null, trajectory: null },
    { task: "outage", exception: "ApiRateLimitError", rewards: { reward: 0 } },
  ];

  test("keeps the infrastructure's failures apart, and gives the mean each way", async () => {
    const run = await openRun(jobOf(trials, { "terminus-2": { mean: 0.4 } }));
    const flags = attemptsOf(run).map(({ rollouts }) => rollouts[0]!.flags.map(({ name }) => name).join());
    expect(flags).toEqual(["", "truncated", "errored", "failed", "failed"]);
    expect(run.reader.overview().rewards).toMatchObject({
      all: { mean: 0.5 },
      withoutFailed: { mean: 2 / 3 },
      audit: { status: "matches" },
      headlines: [{ name: "mean", stated: 0.4, recomputed: 0.4, rule: expect.stringContaining("1 of 5") }],
    });
  });

  test("puts each agent's stored mean beside its own, and none beside the job", async () => {
    const job = jobOf(
      [
        { task: "a", agent: "alpha" },
        { task: "a", agent: "beta", rewards: { reward: 0 } },
      ],
      { alpha: { mean: 1 }, beta: { mean: 0 } },
    );
    const { reported, sections } = await rewardsOf(job);
    expect(reported).toBeUndefined();
    expect(sections).toMatchObject(
      [1, 0].map((mean) => ({ all: { mean }, reported: { name: "mean", stated: mean } })),
    );
    expect((await rewardsOf(`${job}@beta`)).reported).toMatchObject({ name: "mean", stated: 0 });
  });

  test("reports a stored mean that the trials do not give", async () => {
    const run = await openRun(jobOf(trials, { "terminus-2": { mean: 0.5 } }));
    expect(run.reader.overview().findings).toMatchObject([{ code: "headline-mismatch" }]);
  });

  test("audits each of several rewards, and picks no score among them but `reward`", async () => {
    const several = [
      { task: "a", rewards: { reward: 1, style: 0.5 } },
      { task: "b", rewards: { speed: 1, style: 0.25 } },
    ];
    const run = await openRun(jobOf(several, { "terminus-2": { reward: 0.5, speed: 0.5, style: 0.375 } }));
    expect(attemptsOf(run).map(({ rollouts }) => rollouts[0]!.score)).toEqual([1, null]);
    expect(run.reader.overview().rewards!.audit!.checks.map(({ matches }) => matches)).toEqual([
      true,
      true,
      true,
    ]);
  });

  test("does not pass an unfinished job off as whole, and follows it as it grows", async () => {
    const job = jobOf([{ task: "a" }]);
    writeJob(job, 3, { "terminus-2": { mean: 0 } }, false);
    writeJson(join(job, "t1__aB3dE5f", "config.json"), { trial_name: "t1__aB3dE5f" });
    writeJson(join(job, "t1__aB3dE5f", "agent", "trajectory.json"), atif(exchange("Go.", "Going.")));
    const { reader } = await openRun(job);
    expect(reader.gaps()).toMatchObject([{ message: expect.stringContaining("1 of 3 rollouts") }]);
    expect(reader.overview()).toMatchObject({ rewards: { audit: { status: "incomplete" } }, findings: [] });

    const catalogue = new Catalogue({ onChange: () => undefined, onError: expect.unreachable });
    const counts = async () => {
      await catalogue.refresh([{ root: job, exclude: [] }]);
      return catalogue.contents.runs.map(({ records }) => records.length);
    };
    expect(await counts()).toEqual([1]);
    writeTrial(job, { task: "b", name: "t1__aB3dE5f" });
    expect(await counts()).toEqual([2]);
  });

  test("skips only a trial whose result is empty", async () => {
    const job = jobOf([{ task: "a" }, { task: "b" }], { "terminus-2": { mean: 1 } });
    writeFileSync(join(job, FIRST, "result.json"), "");
    const { attemptCount, findings } = (await openRun(job)).reader.overview();
    expect([attemptCount, findings.map(({ place }) => place.file)]).toEqual([
      1,
      [join(job, FIRST, "result.json")],
    ]);
  });
});

describe("a job with two agents", () => {
  const twoAgents = () =>
    jobOf(
      [
        { task: "a", agent: "alpha" },
        { task: "b", agent: "alpha" },
        { task: "a", agent: "beta", rewards: { reward: 0 } },
        { task: "b", agent: "beta", result: { task_checksum: "edited" } },
      ],
      { alpha: { mean: 1 }, beta: { mean: 0.5 } },
    );

  test("is never averaged across them", async () => {
    const run = await openRun(twoAgents());
    const { all, sections, audit } = run.reader.overview().rewards!;
    expect([all.mean, sections.map((one) => one.all.mean), audit!.status]).toEqual([
      null,
      [1, 0.5],
      "matches",
    ]);
    expect(attemptsOf(run).map(({ repeat }) => repeat)).toEqual([
      "alpha #1",
      "alpha #1",
      "beta #1",
      "beta #1",
    ]);
    expect(taskMeans(run.table, "score").map(({ mean }) => mean)).toEqual([0, 1, 1, 1]);
    expect(() => compareScores([run, run])).toThrow("@alpha__small__shell-bench, @beta__small__shell-bench");
  });

  test("opens one by name, and pairs the two by task", async () => {
    const job = twoAgents();
    expect(await rewardsOf(`${job}@BETA`)).toMatchObject({
      all: { mean: 0.5 },
      headlines: [{ stated: 0.5 }],
    });
    const comparison = compareScores([await openRun(`${job}@alpha`), await openRun(`${job}@beta`)]);
    expect(comparison.pairedTasks).toBe(2);
    expect(comparison.notes).toContainEqual(
      expect.stringContaining("checksum differs between rollouts for 1 paired task (b)"),
    );
    await expect(openRun(`${job}@small`)).rejects.toThrow("matches 2 sections");
    await expect(openRun(`${job}@gamma`)).rejects.toThrow("has no section gamma. It has @alpha");
    await expect(relatedFilesOf(await locateRun(`${job}@alpha`))).rejects.toThrow("cannot be deleted");
  });

  test("has an address in which a path that exists wins", () => {
    const folder = tempFolder();
    write(join(folder, "run@home", "file"), "");
    const path = join(folder, "run@home");
    expect(parseAddress(path)).toEqual({ path, section: null, steps: null });
    expect(parseAddress(`${path}@org/env@v2@3`)).toEqual({
      path,
      section: "org/env@v2",
      steps: { from: 3, to: 3 },
    });
  });
});

describe("trajectories", () => {
  function continuedJob() {
    const handoff = {
      source: "system",
      message: "Summarised.",
      observation: { results: [{ subagent_trajectory_ref: [{ trajectory_path: "helper.json" }] }] },
    };
    const first = atif([...exchange("Go.", "First half."), handoff], {
      continued_trajectory_ref: "trajectory.cont-1.json",
    });
    const job = jobOf([{ task: "a", trajectory: first }, { task: "b" }]);
    const copied = exchange("Go on.", "Any questions?").map((step) => ({ ...step, is_copied_context: true }));
    const second = atif([...copied, ...exchange("None.", "Second half.")], {
      continued_trajectory_ref: "trajectory.json",
    });
    writeJson(join(job, FIRST, "agent", "trajectory.cont-1.json"), second);
    writeJson(join(job, FIRST, "agent", "helper.json"), atif(exchange("Sum up.", "A helper's words.")));
    return job;
  }

  test("go on in a new context, whose copied steps are not the model's", async () => {
    const [policy, helper] = (await firstAttempt(continuedJob())).rollouts;
    expect(policy!.turns.filter(({ parent }) => parent === null).map(({ text }) => text)).toEqual([
      "Go.",
      "Go on.",
    ]);
    expect(policy!.turns.filter(({ origin }) => origin === "model").map(({ text }) => text)).toEqual([
      "First half.",
      "Second half.",
    ]);
    expect(helper).toMatchObject({ role: "sub-agent", label: "sub-agent helper", score: null });
  });

  test.each([
    ['"helper\'s words"', [FIRST]],
    ['"helper\'s words" score=1', [FIRST]],
    ['"helper\'s words" score=0', []],
    ['-"first half"', ["t1__aB3dE5f"]],
  ])("are searched with their sub-agents: %s", async (query, expected) => {
    const run = await openRun(continuedJob());
    const ids = [];
    for await (const { attempt } of searchRun(run, parseQuery(query), signal)) ids.push(attempt.id);
    const rows = await findRows(run, parseQuery(query), signal);
    expect(ids).toEqual(expected);
    expect(attemptsOf(run).flatMap(({ id }, row) => (rows[row] ? id : []))).toEqual(expected);
  });

  test.each(["trajectory.json", "helper.json"])("are reported by check if %s is damaged", async (name) => {
    const job = continuedJob();
    write(join(job, FIRST, "agent", name), '{"steps": [');
    expect((await (await locateRun(job)).check(signal)).findings).toMatchObject([
      { code: "bad-file", message: expect.stringContaining(`agent/${name}`) },
    ]);
  });

  test("are read again when a sub-agent's file changes, in a job large enough to be cached", async () => {
    const job = continuedJob();
    writeTrial(job, { task: "c", name: "t2__aB3dE5f", trajectory: atif(exchange("Go.", "x".repeat(1e6))) });
    const before = await openRun(job);
    writeJson(join(job, FIRST, "agent", "helper.json"), atif(exchange("Sum up.", "Other words.")));
    expect(before.reader.isStale!()).toBe(true);
    expect((await firstAttempt(job)).rollouts[1]!.turns.at(-1)!.text).toBe("Other words.");
  });

  test("are exported without sub-agents or the config", async () => {
    const job = continuedJob();
    const text = JSON.stringify((await exported(job, {})).written);
    expect(text).toContain("Second half.");
    expect(text).not.toMatch(/helper's|hunter2/);
    expect(await (await openRun(job)).reader.readRecord(FIRST, "rollouts")).not.toContain("hunter2");
  });

  test("lead nowhere outside the trial, by a path or by a link", async () => {
    const job = jobOf([
      {
        task: "a",
        trajectory: atif(exchange("Go.", "Done."), { continued_trajectory_ref: "../../other.json" }),
      },
    ]);
    const outside = writeJson(join(job, "other.json"), atif(exchange("Private.", "Private.")));
    write(join(job, FIRST, "verifier", "test-stderr.txt"), "\x1b[31m1 warning\x1b[0m");
    symlinkSync(outside, join(job, FIRST, "verifier", "test-stdout.txt"));
    const attempt = await firstAttempt(job);
    expect(JSON.stringify(attempt)).not.toContain("Private.");
    expect(attempt.rollouts[0]!.flags).toMatchObject([
      { name: "corrupted", detail: expect.stringContaining("points outside") },
    ]);
    expect(attempt.rollouts[0]!.details!.find(({ title }) => title === "Verifier output")!.blocks).toEqual([
      { kind: "text", label: "verifier/test-stderr.txt", text: "1 warning" },
    ]);
  });

  test("that are cut short leave the trial its score", async () => {
    const job = jobOf([{ task: "a" }]);
    const file = join(job, FIRST, "agent", "trajectory.json");
    writeFileSync(file, readFileSync(file).subarray(0, -20));
    expect((await firstAttempt(job)).rollouts).toMatchObject([
      { score: 1, absence: "agent/trajectory.json is truncated." },
    ]);
  });

  test("of a staged trial follow each other, and each stage's reward is a part", async () => {
    const stages = ["plan", "build"].map((name, at) => ({
      step_name: name,
      verifier_result: { rewards: { reward: at } },
    }));
    const job = jobOf([
      { task: "a", trajectory: null, rewards: { reward: 0.5 }, result: { step_results: stages } },
    ]);
    for (const { step_name: name } of stages)
      writeJson(join(job, FIRST, "steps", name, "agent", "trajectory.json"), atif(exchange(name, "Done.")));
    const [rollout] = (await firstAttempt(job)).rollouts;
    expect(rollout!.turns.map(({ text }) => text)).toEqual(["plan", "Done.", "build", "Done."]);
    expect(rollout).toMatchObject({ score: 0.5, parts: { "plan/reward": 0, "build/reward": 1 } });
    expect(await discoverRuns(job)).toHaveLength(1);
  });
});

test("a trial opens alone, inside its job or without it", async () => {
  const job = jobOf([{ task: "a" }, { task: "b" }]);
  expect((await openRun(join(job, FIRST))).table.size).toBe(1);
  expect((await openRun(join(job, "result.json"))).table.size).toBe(2);
  rmSync(join(job, "result.json"));
  expect((await discoverRuns(job)).map(({ path }) => relative(job, path)).sort()).toEqual([
    FIRST,
    "t1__aB3dE5f",
  ]);
});

test("deleting a job leaves what a user put beside it", async () => {
  const job = jobOf([{ task: "a" }]);
  expect((await relatedFilesOf(await locateRun(job))).fillsFolder).toBe(true);
  write(join(job, FIRST, "notes.md"), "mine");
  const { files, fillsFolder } = await relatedFilesOf(await locateRun(job));
  expect(fillsFolder).toBe(false);
  expect(files.map((file) => relative(job, file))).toEqual([
    "result.json",
    join(FIRST, "result.json"),
    join(FIRST, "agent"),
  ]);
});

test("another tool's result.json and trajectory.json are no run", async () => {
  const folder = tempFolder();
  writeJson(join(folder, "result.json"), { task_name: "a", score: 1 });
  writeJson(join(folder, "trajectory.json"), { steps: [] });
  expect(await discoverRuns(folder)).toEqual([]);
});

test("a run of Terminal-Bench's earlier harness has its accuracy and its episodes", async () => {
  const folder = tempFolder();
  const outcomes = [
    [true, "unset"],
    [false, "agent_timeout"],
    [null, "agent_installation_failed"],
    [true, "none"],
  ];
  const results = outcomes.map(([resolved, mode], at) => ({
    trial_name: `chore-${at}.1-of-1.nightly`,
    task_id: `chore-${at}`,
    instruction: "Tidy up.",
    is_resolved: resolved,
    failure_mode: mode,
  }));
  writeJson(join(folder, "results.json"), { id: "run", results, accuracy: 0.5 });
  writeJson(join(folder, "run_metadata.json"), { dataset_path: "/cache/chores/0.1.1", end_time: "2026" });
  const episode = join(folder, "chore-0", results[0]!.trial_name, "agent-logs", "episode-0");
  write(join(episode, "prompt.txt"), "You have a terminal. Tidy up.");
  write(join(episode, "response.json"), '{"commands": []}');
  const run = await openRun(folder);
  expect(run.reader.overview().rewards).toMatchObject({
    all: { mean: 2 / 3 },
    failedAttempts: 1,
    truncatedAttempts: 1,
    audit: { status: "matches" },
  });
  expect(run.card.environment).toBe("chores");
  // The results do not count turns, which is not the same as none.
  expect(attemptsOf(run)[0]!.size!.replies).toBeNull();
  expect(cellOf(run.table, listColumn(run, "turns"), [0])).toBeNull();
  const { turns } = (await run.readAttempt(results[0]!.trial_name)).rollouts[0]!;
  expect(turns.map(({ origin }) => origin)).toEqual(["prefix", "model"]);
});

describe("a trial of Terminal-Bench's earlier harness", () => {
  const result = {
    trial_name: "chore.1-of-1.nightly",
    task_id: "chore",
    instruction: "Tidy up. ".repeat(500),
    is_resolved: true,
  };
  const writeOwnFiles = (trial: string) => {
    writeJson(join(trial, "results.json"), result);
    write(join(trial, "agent-logs", "episode-0", "prompt.txt"), "You have a terminal.");
    write(join(trial, "agent-logs", "episode-0", "response.json"), "ls");
    write(join(trial, "panes", "post-test.txt"), "1 passed");
    return trial;
  };
  const expectTrial = async (path: string) => {
    const run = await openRun(path);
    const [rollout] = (await run.readAttempt(result.trial_name)).rollouts;
    expect([run.table.size, rollout!.score]).toEqual([1, 1]);
    expect(rollout!.turns.map(({ text }) => text)).toEqual(["You have a terminal.", "ls"]);
    expect(JSON.stringify(rollout!.details)).toContain("1 passed");
    return run;
  };

  test("is a run when it has been copied out, under any name", async () => {
    const folder = tempFolder();
    const trial = writeOwnFiles(join(folder, "from a colleague"));
    expect((await discoverRuns(folder)).map(({ path }) => path)).toEqual([trial]);
    await expectTrial(trial);
  });

  test("opens by its folder or its file inside a run, and is not discovered twice", async () => {
    const folder = tempFolder();
    writeJson(join(folder, "results.json"), { results: [result, { ...result, trial_name: "other" }] });
    writeJson(join(folder, "run_metadata.json"), { dataset_name: "chores", model_name: "acme/small" });
    const trial = writeOwnFiles(join(folder, "chore", result.trial_name));
    expect((await discoverRuns(folder)).map(({ path }) => path)).toEqual([folder]);
    for (const path of [trial, join(trial, "results.json")])
      expect((await expectTrial(path)).card).toMatchObject({ environment: "chores", model: "acme/small" });
  });
});
