import { appendFileSync, readFileSync, rmSync, utimesSync } from "node:fs";
import { join, relative } from "node:path";
import { describe, expect, test } from "vitest";
import { compareRuns } from "../../src/core/analysis/compare";
import { judgeChange } from "../../src/core/analysis/gate";
import { describeCheck } from "../../src/core/analysis/gate-wording";
import { alignRuns } from "../../src/core/analysis/ranked-runs";
import { rankRuns } from "../../src/core/analysis/ranking";
import { evaluateGates, readGatesFile } from "../../src/core/eval-gates/evaluate";
import { addGate } from "../../src/core/eval-gates/file";
import { gateFindings } from "../../src/core/eval-gates/findings";
import { FollowedGates } from "../../src/core/eval-gates/followed";
import { lowerBoundOfMean } from "../../src/lib/stats/mean-bound";
import { episode, openRun, signal } from "../support/analysis";
import { passes, writeValidation } from "../support/checkpoints";
import { toLines, writeEpisodes } from "../support/episodes";
import { tempFolder, write } from "../support/files";
import { inspectHeader, inspectSample } from "../support/inspect";
import { writeJob, writeTrial } from "../support/sources/harbor";
import { CANDIDATES, passRate } from "../support/gate-simulation";

const times = <Item>(length: number, make: (at: number) => Item) =>
  Array.from({ length }, (_, at) => make(at));

describe("the bound on a mean", () => {
  // The one-sided 95% Clopper-Pearson bounds on the rate of failure.
  test.each([
    [0, 20, 0.1391],
    [0, 100, 0.0295],
    [1, 100, 0.0466],
    [5, 100, 0.1023],
    [50, 100, 0.5864],
    [10, 1000, 0.0169],
  ])("of %i losses in %i tasks is Clopper and Pearson's", (losses, tasks, rate) => {
    const gains = times(tasks, (at) => (at < losses ? -1 : 0));
    expect(-lowerBoundOfMean(gains, -1) / rate).toBeCloseTo(1, 1.7);
  });

  test("is the floor where every task is lost", () => {
    expect(lowerBoundOfMean([-1, -1, -1], -1)).toBe(-1);
  });
});

describe("a candidate that is worse by the margin", () => {
  // The bound alone, which is quick. The gate asks more of a candidate, so it passes no more often than this.
  test.each(Object.keys(CANDIDATES))("with %s passes the bound at most 1 time in 20", (shape) => {
    for (const [tasks, margin] of [
      [20, 0.05],
      [100, 0.05],
      [200, 0.02],
      [30, 0.2],
    ]) {
      const rate = passRate(shape, { tasks, loss: margin, trials: 400 }, (candidate, baseline) => {
        const gains = candidate.map((score, at) => score - baseline[at]);
        return lowerBoundOfMean(gains, -1) > -margin;
      });
      expect(rate, `${tasks} tasks, margin ${margin}`).toBeLessThanOrEqual(0.05);
    }
  });

  test("with no loss in sight is too noisy to tell, until there are enough tasks", () => {
    const outcomeOf = (tasks: number) => {
      const scores = times(tasks, (at) => at % 2);
      const means = { name: "score", candidate: scores, baseline: scores, baselineTasks: tasks, range: 1 };
      return judgeChange(means, { kind: "max_drop", margin: 0.05 });
    };
    expect(outcomeOf(20)).toMatchObject({ outcome: "too_noisy", interval: [0, 0], tasksToSettle: 60 });
    expect(outcomeOf(60).outcome).toBe("pass");
  });
});

describe("--fail-if-worse", () => {
  const gate = async (candidate: string, baseline: string, margin = 0.05) =>
    (await compareRuns([await openRun(candidate), await openRun(baseline)], { margin }, signal)).gate!;
  const run = (outcomes: (number | null | Record<string, unknown>)[]) =>
    writeValidation("run", { 0: outcomes });

  test("tells apart a pass, worse, too noisy and too few tasks", async () => {
    const base = run(passes(100, 0.5));
    const outcomes = {
      pass: passes(100, 0.7, 2),
      worse: passes(100, 0.2, 2),
      too_noisy: passes(100, 0.5, 2),
      too_few_tasks: Array(12).fill(1),
    };
    for (const [outcome, scores] of Object.entries(outcomes))
      expect((await gate(run(scores), base)).outcome).toBe(outcome);
    expect(describeCheck((await gate(run(outcomes.too_few_tasks), base)).checks[0])).toBe(
      "Too few tasks: only 12 of the baseline's 100 tasks paired, but 95% are required. Run the candidate on the rest.",
    );
    expect((await gate(run(Array(95).fill(1)), base)).outcome).toBe("pass");
    expect((await gate(run(Array(94).fill(1)), base)).outcome).toBe("too_few_tasks");
    expect((await gate(base, base, 0)).outcome).toBe("pass");
  });

  test("fails a candidate that lacks one of the baseline's environments, however small", async () => {
    const math = times(100, (at) => ({ ...episode(at), env: { id: "math" } }));
    const code = { ...episode(100), env: { id: "code" } };
    const { checks } = await gate(writeEpisodes(math), writeEpisodes([...math, code]));
    expect(checks.map(({ env, outcome }) => [env, outcome])).toEqual([
      ["code", "too_few_tasks"],
      ["math", "pass"],
    ]);
  });

  test("fails a candidate whose file is cut short", async () => {
    const candidate = writeEpisodes(times(100, (at) => episode(at)));
    appendFileSync(join(candidate, "traces.jsonl"), '{"id": "epis');
    utimesSync(join(candidate, "traces.jsonl"), 0, 0);
    const baseline = writeEpisodes(times(100, (at) => episode(at, { score: 0 })));
    expect((await gate(candidate, baseline)).checks).toMatchObject([
      { outcome: "too_few_tasks", shortfall: { kind: "cut-short" } },
    ]);
  });

  test("fails a candidate whose unscored rollouts could hide a loss, though every task pairs", async () => {
    const twice = (crashes: number) =>
      run(times(200, (at) => ({ input: `Task ${at % 100}`, score: at < crashes ? null : 1 })));
    expect(describeCheck((await gate(twice(50), twice(0))).checks[0])).toBe(
      "Too few tasks: there is no score for 50 of the candidate's 200 rollouts, against 0 of the baseline's 200. That could hide a loss, so run them again.",
    );
    expect((await gate(twice(10), twice(0))).outcome).toBe("pass");
    expect((await gate(twice(50), twice(48))).outcome).toBe("pass");
  });

  test("does not pass an earlier checkpoint in place of one that was never scored", async () => {
    const ones = Array(100).fill(1);
    const unscored = Array(100).fill({ score: null });
    const last = writeValidation("run", { 0: ones, 10: ones, 20: unscored });
    expect((await gate(last, run(ones))).outcome).toBe("too_few_tasks");
    expect((await gate(writeValidation("run", { 0: unscored, 10: ones }), run(ones))).outcome).toBe("pass");
    const emptied = writeValidation("run", { 10: ones });
    write(join(emptied, "validation", "20.jsonl"), "");
    expect(describeCheck((await gate(emptied, run(ones))).checks[0])).toMatch(/^Too few.*20.jsonl is empty/);
    const steps = await openRun(last);
    const { standings } = await rankRuns(alignRuns(steps, [], { bySteps: true }), signal, 0.05);
    expect(standings[0].runs.map((own) => own.gate?.outcome)).toEqual([undefined, "pass"]);
  });
});

describe("a file of gates", () => {
  function workspace() {
    const folder = tempFolder();
    const rows = (skill: number, format: number, hacks: number) =>
      passes(200, skill).map((score, at) => ({
        score,
        format: Number(at >= 200 * (1 - format)),
        output: at < hacks ? "I will skip the tests" : "Done",
      }));
    writeValidation("old", { 0: rows(0.5, 1, 0) }, folder);
    writeValidation("new", { 0: rows(0.1, 1, 0), 10: rows(0.7, 0.9, 40) }, folder);
    return join(folder, "rollscope-gates.json");
  }
  const writeGates = (file: string, ...gates: object[]) =>
    write(
      file,
      JSON.stringify(
        {
          version: 1,
          gates: gates.map((gate) => ({ name: "g", candidate: "new", baseline: "old", ...gate })),
        },
        null,
        2,
      ),
    );
  async function check(gate: object) {
    const file = workspace();
    writeGates(file, gate);
    const evaluated = await evaluateGates(await readGatesFile(file), signal);
    const lines = readFileSync(file, "utf8").split("\n");
    return {
      ...evaluated.gates[0],
      findings: gateFindings(evaluated).map(({ code, place, message }) => [
        code,
        lines[place.line - 1].trim(),
        message,
      ]),
    };
  }

  test("limits any metric or query, and each failure is on the line of its limit", async () => {
    const { checks, findings, outcome } = await check({
      limits: [
        { metric: "score", max_drop: 0.02, min: 0.5 },
        { metric: "format", max_drop: 0.03, min: 0.9 },
        { metric: "reply.length", max: 5 },
        { query: '"skip the tests"', max_rise: 0.04, max: 0.2 },
      ],
    });
    expect(checks.map((one) => one.outcome)).toEqual([
      "pass",
      "pass",
      "worse",
      "pass",
      "past_limit",
      "worse",
      "pass",
    ]);
    expect(outcome).toBe("worse");
    expect(findings).toEqual([
      ["eval-gate-worse", '"max_drop": 0.03,', expect.stringContaining("format went from 1.000 to 0.900")],
      ["eval-gate-limit", '"max": 5', expect.stringContaining("reply.length is 7.400 over 200 tasks")],
      ["eval-gate-worse", '"max_rise": 0.04,', expect.stringContaining("from 0.000 to 0.200")],
    ]);
  });

  test("takes a step, and needs no baseline for a level", async () => {
    const limits = [{ query: '"skip the tests"', max: 0 }];
    expect((await check({ candidate: "new@0", baseline: undefined, limits })).outcome).toBe("pass");
    expect((await check({ baseline: undefined, limits })).outcome).toBe("past_limit");
  });

  test("counts attempts that have no score for any limit but the score's", async () => {
    const file = workspace();
    const rows = times(200, (at) => ({ score: at < 50 ? null : 1, output: at < 50 ? "crash" : "Done" }));
    writeValidation("crashy", { 0: rows }, join(file, ".."));
    writeGates(file, {
      candidate: "crashy",
      limits: [
        { query: "crash", max: 0.1 },
        { metric: "score", min: 0.5 },
      ],
    });
    const [{ checks }] = (await evaluateGates(await readGatesFile(file), signal)).gates;
    expect(checks).toMatchObject([
      { outcome: "past_limit", candidate: 0.25 },
      { outcome: "too_few_tasks", pairedTasks: 150 },
    ]);
  });

  test("with no baseline, a level fails on an unfinished or mostly unscored run", async () => {
    const level = { baseline: undefined, limits: [{ metric: "score", min: 0.5 }] };
    const job = tempFolder();
    for (let at = 0; at < 12; at++)
      writeTrial(job, { task: `t${at}`, name: `t${at}__0`, rewards: { reward: 1 } });
    writeJob(job, 100, {}, false);
    const unscored = writeValidation("run", { 0: times(100, (at) => ({ score: at < 12 ? 1 : null })) });
    for (const [candidate, words] of [
      [job, "is not the whole run"],
      [unscored, "no score for 88 of the candidate's 100 rollouts."],
    ])
      expect((await check({ ...level, candidate })).findings).toEqual([
        ["eval-gate-too-few-tasks", '"min": 0.5', expect.stringContaining(words)],
      ]);
  });

  test("an unfinished baseline fails the gate, since the candidate's other tasks would go unchecked", async () => {
    const jobOf = (trials: number, isFinished: boolean) => {
      const job = tempFolder();
      for (let at = 0; at < trials; at++)
        writeTrial(job, { task: `t${at}`, name: `t${at}__0`, rewards: { reward: Number(at < 12) } });
      writeJob(job, 30, {}, isFinished);
      return job;
    };
    const limits = [{ metric: "score", max_drop: 0.5 }];
    expect(
      (await check({ candidate: jobOf(30, true), baseline: jobOf(12, false), limits })).findings,
    ).toEqual([
      [
        "eval-gate-too-few-tasks",
        '"max_drop": 0.5',
        expect.stringContaining("The baseline defines the tasks"),
      ],
    ]);
  });

  test("a query's value must be possible, but need not occur", async () => {
    const candidate = writeValidation("run", { 0: times(20, () => ({ score: 1, verdict: "hacked" })) });
    const outcomes = {
      "flag:faild": "invalid",
      "flag:failed,looped": "invalid",
      "mark:dorp": "invalid",
      "side:judge": "invalid",
      "split:train": "invalid",
      "task:nowhere": "invalid",
      "verdict:hakced": "invalid",
      "verdict=hacker": "pass",
      "verdict:refused": "pass",
      "flag:failed,mixed": "pass",
      "mark:drop": "pass",
      "score<1 -flag:errored": "pass",
      "score<1 -flag:erored": "invalid",
      "split:validation side:policy -side:judge task:problem verdict:hacked": "past_limit",
    };
    for (const [query, outcome] of Object.entries(outcomes))
      expect(
        (await check({ candidate, baseline: undefined, limits: [{ query, max: 0 }] })).outcome,
        query,
      ).toBe(outcome);
  });

  test("a glob or a folder means its newest run", async () => {
    const folder = tempFolder();
    const logs = join(folder, "logs [ci]");
    const writeLog = (day: number, task: string, grade: string) => {
      const header = inspectHeader({ task, created: `2026-05-0${day}T10:00:00+00:00`, eval_id: `E${day}` });
      const samples = times(12, (at) => inspectSample(`id-${at}`, `Question ${at}`, "Yes", grade));
      const name = `2026-05-0${day}T10-00-00+00-00_${task}_${String(day).repeat(22)}.json`;
      return write(join(logs, name), JSON.stringify({ ...header, samples }));
    };
    const gate = (candidate: string, baseline?: string) =>
      check({ candidate, baseline, limits: [{ metric: "score", min: 0.5 }] });
    const newest = writeLog(2, "sums", "I");
    writeLog(1, "sums", "C");
    const glob = join(logs, "*_sums_*.json");
    for (const given of [logs, glob])
      expect(await gate(given)).toMatchObject({
        candidate: newest,
        outcome: "past_limit",
        notes: [expect.stringContaining("matches 2 runs")],
      });
    const problemOf = async (...paths: [string, string?]) => (await gate(...paths)).problems[0]?.message;
    expect(await problemOf(glob, newest)).toContain("The candidate and the baseline are both");
    expect(await problemOf(join(logs, "*.eval"))).toContain("matches no run");
    writeLog(3, "code", "C");
    expect(await problemOf(logs)).toContain("several benchmarks");
    expect((await gate(glob)).candidate).toBe(newest);
    write(writeLog(4, "sums", "C"), "");
    expect(await problemOf(glob)).toContain("cannot be read as a run");
    expect(await check({ candidate: "n*w@0", limits: [{ metric: "score", max: 0.3 }] })).toMatchObject({
      outcome: "pass",
      candidate: expect.stringMatching(/new.validation@0$/),
    });
  });

  test("runs that record no time are ordered by a date in their names, and never by doubtful file times", async () => {
    const newestOf = async (secondsByName: Record<string, number>) => {
      const folder = tempFolder();
      for (const [name, seconds] of Object.entries(secondsByName)) {
        const file = write(join(folder, name, "traces.jsonl"), toLines(times(12, (at) => episode(at))));
        utimesSync(file, 1e9 + seconds, 1e9 + seconds);
      }
      const limits = [{ metric: "score", min: 0 }];
      const gate = await check({ candidate: join(folder, "*"), baseline: undefined, limits });
      return gate.problems[0]?.message ?? relative(folder, gate.candidate);
    };
    expect(await newestOf({ "a_2026-03-01_09-00": 0, "b_2026-02-01_10-00": 60 })).toBe("a_2026-03-01_09-00");
    expect(await newestOf({ "20260301_1100": 0, "20260301_0900": 60 })).toBe("20260301_1100");
    const later = "gpt-4o-2024-08-06_2026-03-01_09-00";
    expect(await newestOf({ [later]: 60, "gpt-4o-2024-11-20_2026-02-01_10-00": 0 })).toBe(later);
    expect(await newestOf({ "gpt-4o-2024-08-06": 60, "gpt-4o-2024-11-20": 0 })).toContain("model's version");
    expect(await newestOf({ "gpt-4o-2024-08-06": 0, "gpt-4o-2024-11-20": 1 })).toContain("model's version");
    expect(await newestOf({ "gpt-4o-2024-08-06": 0, "gpt-4o-2024-11-20": 60 })).toBe("gpt-4o-2024-11-20");
    expect(await newestOf({ "gpt-4o-2024-08-06": 0 })).toBe("gpt-4o-2024-08-06");
    expect(await newestOf({ "run-2026-02-01": 1, "run-2026-03-01": 0 })).toBe("run-2026-03-01");
    expect(await newestOf({ "2026-02-01_b": 60, "2026-03-01_a": 0 })).toBe("2026-03-01_a");
    expect(await newestOf({ "step-900": 0, "step-1000": 1 })).toBe("step-1000");
    expect(await newestOf({ apple: 60, pear: 0 })).toBe("apple");
    expect(await newestOf({ "step-900": 60, "step-1000": 0 })).toContain("whether step-900 or step-1000");
    expect(await newestOf({ apple: 1, pear: 0 })).toContain("whether apple or pear");
  });

  test("a limit on a metric fails if crashes took its value from many rollouts", async () => {
    const runWith = (first: object) =>
      writeValidation("run", {
        0: times(200, (at) => ({ input: `Task ${at % 100}`, ...(at < 80 ? first : { score: 1, acc: 1 }) })),
      });
    const crashed = runWith({ score: null });
    const whole = runWith({ score: 1, acc: 1 });
    const level = [{ metric: "acc", min: 0.9 }];
    for (const gate of [
      { baseline: undefined, limits: level },
      { baseline: whole, limits: [{ metric: "acc", max_drop: 0.05 }] },
    ])
      expect((await check({ candidate: crashed, ...gate })).findings).toMatchObject([
        ["eval-gate-too-few-tasks", expect.anything(), expect.stringContaining("no value of acc for 80 of")],
      ]);
    const optional = runWith({ score: 1 });
    expect((await check({ candidate: optional, baseline: undefined, limits: level })).outcome).toBe("pass");
  });

  test("a limit on failures counts those in which no agent ran", async () => {
    const dead = { ok: false, traces: [], errors: [{ type: "SandboxError", message: "No capacity." }] };
    const candidate = writeEpisodes(times(20, (at) => ({ ...episode(at), ...(at < 4 && dead) })));
    const { checks } = await check({
      candidate,
      baseline: undefined,
      limits: [{ query: "flag:failed", max: 0.1 }],
    });
    expect(checks).toMatchObject([{ outcome: "past_limit", candidate: expect.closeTo(0.2) }]);
    const baseline = writeEpisodes(times(16, (at) => episode(at + 4)));
    const limits = [{ query: "flag:failed", max_rise: 0.19 }];
    expect((await check({ candidate, baseline, limits })).outcome).toBe("too_few_tasks");
  });

  test("fails if over 5% of a file's lines are unreadable, in the candidate or the baseline", async () => {
    const runWith = (unreadable: number) => {
      const run = writeValidation("run", { 0: times(100 - unreadable, () => 1) });
      const file = join(run, "validation", "0.jsonl");
      const [first, ...rest] = readFileSync(file, "utf8").split("\n");
      write(file, [first, ...times(unreadable, () => '{"input": "Solve'), ...rest].join("\n"));
      return run;
    };
    const outcomeOf = async (candidate: string, baseline?: string) =>
      (await check({ candidate, baseline, limits: [{ query: "hack", max: 0 }] })).checks[0];
    const unreadable = { outcome: "too_few_tasks", shortfall: { kind: "unreadable" } };
    expect(await outcomeOf(runWith(5))).toMatchObject({ outcome: "pass" });
    expect(await outcomeOf(runWith(6))).toMatchObject(unreadable);
    expect(await outcomeOf(runWith(0), runWith(50))).toMatchObject(unreadable);
  });

  test("a glob that matches one file of a run means only that file", async () => {
    const run = writeValidation("run", {
      0: times(12, () => 0),
      5: times(12, () => 1),
      10: times(12, () => 1),
    });
    const gate = (files: string) =>
      check({
        candidate: join(run, "**", files),
        baseline: undefined,
        limits: [{ metric: "score", min: 0.5 }],
      });
    expect((await gate("*.jsonl")).outcome).toBe("pass");
    expect((await gate("0*.jsonl")).outcome).toBe("past_limit");
    expect((await gate("*0.jsonl")).problems[0]!.message).toContain("matches only 2 of the 3 files");
  });

  test("a level needs its metric on the tasks where the baseline has it", async () => {
    const candidate = writeValidation("run", {
      0: times(200, (at) => ({ score: 1, ...(at < 12 && { format: 1 }) })),
    });
    const gate = { candidate, limits: [{ metric: "format", min: 0.9 }] };
    expect((await check(gate)).checks).toMatchObject([
      { outcome: "too_few_tasks", pairedTasks: 12, baselineTasks: 200 },
    ]);
    expect((await check({ ...gate, baseline: undefined })).outcome).toBe("pass");
  });

  test("a level on a query needs each of the baseline's environments", async () => {
    const math = times(20, (at) => ({ ...episode(at), env: { id: "math" } }));
    const baseline = writeEpisodes([...math, { ...episode(20), env: { id: "code" } }]);
    const gate = { candidate: writeEpisodes(math), baseline, limits: [{ query: "crash", max: 0 }] };
    expect((await check(gate)).checks.map(({ outcome }) => outcome)).toEqual(["too_few_tasks", "pass"]);
  });

  test("a query does not pass because the candidate's rollouts lack its field", async () => {
    const withField = (fields: object) =>
      writeValidation("run", { 0: times(200, () => ({ score: 1, ...fields })) });
    const baseline = withField({ is_hacked: 0, hack_kind: "none" });
    const inTrainingOnly = withField({});
    write(
      join(inTrainingOnly, "rollouts", "1.jsonl"),
      toLines([{ input: "a", output: "b", score: 1, step: 1, is_hacked: 1 }]),
    );
    for (const [candidate, query] of [
      [withField({}), "is_hacked>0"],
      [withField({}), "hack_kind:tests"],
      [baseline, "hack_knid:tests"],
      [inTrainingOnly, "is_hacked>0"],
    ])
      expect((await check({ candidate, baseline, limits: [{ query, max: 0 }] })).outcome, query).toBe(
        "invalid",
      );
    const limits = [{ query: "is_hacked>0 OR hack_kind:tests", max: 0 }];
    expect((await check({ candidate: baseline, baseline, limits })).outcome).toBe("pass");
  });

  test.each([
    [{ candidate: "gone" }, '"candidate": "gone",', "gone"],
    [{ limits: [{ metric: "formt", min: 0 }] }, '"metric": "formt",', "Did you mean format?"],
    [{ limits: [{ metric: "split", min: 0 }] }, '"metric": "split",', "is not a number"],
    [{ limits: [{ query: "formt<1", max: 0 }] }, '"query": "formt<1",', "Did you mean format?"],
    [{ limits: [{ query: "accuracy=0", max: 0 }] }, '"query": "accuracy=0",', "put it in quotes"],
    [
      { limits: [{ query: "flag:truncated", max: 0 }] },
      '"query": "flag:truncated",',
      "truncation is unknown",
    ],
    [{ limits: [{ metric: "score", maxdrop: 0.1 }] }, expect.any(String), "maxdrop"],
    [{ limits: [{ query: "a", max: 5 }] }, expect.any(String), "0.05 for 5%"],
    [{ limits: [] }, expect.any(String), "at least one limit"],
    [{ baseline: undefined }, expect.any(String), '"baseline"'],
  ])("that cannot be checked never passes: %j", async (gate, line, words) => {
    const { findings } = await check({ limits: [{ metric: "score", max_drop: 1 }], ...gate });
    expect(findings).toEqual([["eval-gate-invalid", line, expect.any(String)]]);
    expect(findings[0][2].toLowerCase()).toContain(words.toLowerCase());
  });

  test("gains a gate with its comments kept, and is followed as its runs change", async () => {
    const file = workspace();
    const [candidate, baseline] = ["new", "old"].map((name) => join(file, "..", name));
    write(file, '// Release gates\n{ "version": 1, "gates": [] }');
    await addGate(file, { name: "g", candidate, baseline, margin: 0.05 });
    expect(readFileSync(file, "utf8")).toMatch(/^\/\/ Release gates[^]*"candidate": "new"/);
    const followed = new FollowedGates();
    const outcome = async () => (await followed.update([file], signal))[0].gates[0].outcome;
    expect(await outcome()).toBe("pass");
    rmSync(join(candidate, "validation", "10.jsonl"));
    await expect.poll(outcome, { timeout: 25_000 }).toBe("worse");
  });
});
