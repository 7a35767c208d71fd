import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { meaningfulHistories } from "../../src/core/task-choice/options";
import { checkSelection } from "../../src/core/seta/check";
import { selectJob } from "../../src/core/seta/select-job";
import { TextFinder } from "../../src/core/task-choice/text-finder";
import { readRows } from "../support/analysis";
import { readJson, siteRun, tempFolder, write } from "../support/files";
import { jobContext, readTable, taskSet } from "../support/seta";
import { writeTrial } from "../support/sources/harbor";
import { appendLines, chatMl, flattened } from "../support/sources/invented";
import { writeTable } from "../support/tables";
import { choose, keptOf } from "../support/task-choice";

interface Group {
  prompt: string;
  scores: (number | null)[];
  step?: number;
  split?: "validation";
  [column: string]: unknown;
}

function verlRun(groups: Group[], template = flattened) {
  const run = join(tempFolder(), "run");
  for (const { prompt, scores, step = 1, split, ...extra } of groups)
    appendLines(
      join(run, split ?? "rollouts", `${step}.jsonl`),
      scores.map((score, at) => ({
        input: template(prompt),
        output: `reply ${at}`,
        score,
        step,
        ...extra,
        ...(split && { reward: score }),
      })),
    );
  return run;
}

const user = (content: string) => [{ role: "user", content }];
const ratesOf = ({ tasks }: Awaited<ReturnType<typeof choose>>) =>
  Object.fromEntries(tasks.map(({ label, rate }) => [label, rate]));

describe("rates", () => {
  test("an attempt with no score is missing, and counts as the rule says", async () => {
    const run = verlRun([
      { prompt: "a", scores: [1, 0, null, null] },
      { prompt: "b", scores: [null, null] },
    ]);
    expect(ratesOf(await choose(run, [0, 1]))).toEqual({ a: 0.5, b: null });
    expect(ratesOf(await choose(run, [0, 1], { rule: { missing: "fail" } }))).toEqual({ a: 0.25, b: null });
    expect(ratesOf(await choose(run, [0, 1], { rule: { missing: "pass" } }))).toEqual({ a: 0.75, b: null });
    expect(await choose(run, [0, 1], { rule: { minGraded: 3 } })).toMatchObject({
      kept: 0,
      reasons: { "too-few-graded": 1, unrecorded: 1 },
    });
  });

  test("a band in percent, or a file of validation tasks, says why nothing is kept", async () => {
    const run = verlRun([
      { prompt: "What is one and one?", scores: [1, 0] },
      { prompt: "What is two and two?", scores: [1, 0], split: "validation" },
    ]);
    expect((await choose(run, [10, 90])).hints.join()).toContain("pass --band 0.1:0.9");
    const source = write(join(tempFolder(), "test.jsonl"), '{"prompt": "What is two and two?"}\n');
    expect((await choose(run, [0, 1], { source })).notes.join()).toContain("Choose the training file");
  });

  test("a reward that is not 0 or 1 is averaged, or cut at a threshold, or replaced by a part", async () => {
    const run = verlRun([
      { prompt: "a", scores: [0.1, 0.1, 0.1], acc: 0 },
      { prompt: "b", scores: [-1, 1.5], acc: 1 },
    ]);
    const means = await choose(run, [0.1, 0.1]);
    expect(means.tasks.map(({ kept }) => kept)).toEqual([true, false]);
    expect(means.hints.join()).toContain("use --by acc or --pass-at");
    expect(ratesOf(await choose(run, [0, 1], { passAt: 1 }))).toEqual({ a: 0, b: 0.5 });
    expect(ratesOf(await choose(run, [0, 1], { by: "acc" }))).toEqual({ a: 0, b: 1 });
    await expect(choose(run, [0, 1], { rule: { missing: "fail" } })).rejects.toThrow("--pass-at");
    await expect(choose(run, [0, 1], { by: "accuracy" })).rejects.toThrow(/no numeric field.*score, acc/);
  });

  test("steps narrow a rate, and show which tasks were forgotten", async () => {
    const run = verlRun([
      { prompt: "learned", scores: [0, 0] },
      { prompt: "forgotten", scores: [1, 0] },
      { prompt: "never", scores: [0, 0] },
      { prompt: "always", scores: [1, 1] },
      { prompt: "learned", scores: [1, 1], step: 2 },
      { prompt: "forgotten", scores: [0, 0], step: 3 },
      { prompt: "always", scores: [null, null], step: 3 },
    ]);
    const all = await choose(run, [0, 1], { only: "regressed" });
    expect(all.tasks.map(({ rate, history, kept }) => [rate, history, kept])).toEqual([
      [0.5, null, false],
      [0.25, "regressed", true],
      [0, "never-solved", false],
      [1, "always-solved", false],
    ]);
    expect(ratesOf(await choose(run, [0, 1], { last: 1 }))).toEqual({
      learned: 1,
      forgotten: 0,
      never: 0,
      always: 1,
    });
    expect(ratesOf(await choose(`${run}@2..2`, [0, 1]))).toEqual({ learned: 1 });
    expect(ratesOf(await choose(run, [0, 1], { steps: { from: 2, to: 2 } }))).toEqual({ learned: 1 });
  });

  test("validation gives no rate and no row, even where rows with no rollouts are kept", async () => {
    const run = verlRun([
      { prompt: "trained", scores: [1, 0] },
      { prompt: "trained", scores: [1, 1], split: "validation" },
      { prompt: "held out", scores: [1, 0], split: "validation" },
    ]);
    const rows = ["held out", "trained", "new"].map((prompt) => ({ prompt }));
    const chosen = await keptOf(run, [0.5, 0.5], rows, { rule: { unrecorded: "keep" } });
    expect(chosen.rows).toEqual(rows.slice(1));
    expect(chosen.reasons).toMatchObject({ validation: 1, "in-band": 1, "no-rollouts": 1 });
    expect((await keptOf(run, [0.5, 0.5], rows, { split: "validation" })).rows).toEqual([rows[0]]);
    await expect(choose(join(run, "validation"), [0, 1])).rejects.toThrow("--split validation");
  });

  test("two agents are judged apart, in one job or in two, and a harness failure is missing", async () => {
    const both = tempFolder();
    const weak = tempFolder();
    const strong = tempFolder();
    for (const job of [both, weak]) writeTrial(job, { task: "sort", name: "a", rewards: { reward: 0 } });
    for (const job of [both, strong]) {
      writeTrial(job, { task: "sort", name: "b", agent: "oracle" });
      writeTrial(job, {
        task: "sort",
        name: "c",
        agent: "oracle",
        rewards: { reward: 0 },
        exception: "DockerError",
      });
    }
    for (const jobs of [[both], [weak, strong]]) {
      const { tasks } = await choose(jobs, [0.1, 0.9]);
      expect(tasks).toMatchObject([{ reason: "mixed", rate: null }]);
      expect(tasks[0].models).toEqual({
        "small terminus-2": { rate: 0, graded: 1, missing: 0 },
        "small oracle": { rate: 1, graded: 1, missing: 1 },
      });
      expect((await choose(jobs, [0.1, 0.9], { pool: true })).tasks).toMatchObject([
        { rate: 0.5, kept: true },
      ]);
    }
  });

  test("a duel is rated by its challenger", async () => {
    const mean = async (by: string) =>
      (await choose(siteRun("d4"), [0, 1], { by })).tasks.find(({ graded }) => graded)!.rate!;
    const margin = await mean("delta");
    expect(margin).not.toBe(0);
    expect((await mean("score")) - (await mean("king"))).toBeCloseTo(margin);
  });
});

describe("matching", () => {
  const prompts = [
    "Add 2 and 3",
    "Add 2 and 3 and 4",
    "Add 2 and 35",
    "Name  a\r\ncolour. ",
    "Add 9 and 9 and 1",
  ];
  const groups = prompts.map((prompt, at) => ({ prompt, scores: at % 2 === 0 ? [1, 0] : [0, 0] }));

  test.each<[string, (prompt: string) => string]>([
    ["no template", (prompt) => prompt],
    ["ChatML", chatMl],
    ["ChatML without its tokens", flattened],
    [
      "Gemma, with the system prompt in the user's turn",
      (prompt) => `user\nBe brief.\n\n${prompt.trim()}\nmodel\n`,
    ],
    ["Mistral", (prompt) => `<s>[INST] ${prompt} [/INST]`],
    ["an unknown template without its tokens", (prompt) => `systemYou are a model.user${prompt}assistant`],
    ["examples that vary", (prompt) => `Add 9 and 9\n${prompt.length}\n\n${prompt}`],
    ["an example that is also a row", (prompt) => `Q: Add 9 and 9\nA: 18\n\nQ: ${prompt}\nA:`],
  ])("rows are found through %s, and a row that is only part of a prompt is not", async (_, template) => {
    const rows = [...prompts.slice(0, 4), "Add 9 and 9", "2 and 3"].map((prompt) => ({
      prompt: user(prompt),
    }));
    const chosen = await keptOf(verlRun(groups, template), [0.5, 0.5], rows);
    expect(chosen.rows).toEqual([rows[0], rows[2]]);
    expect(chosen).toMatchObject({
      reasons: { "too-hard": 2, "no-rollouts": 2 },
      match: { tasksWithoutRow: 1 },
    });
  });

  test("one task's own first line is no wrapper", async () => {
    const run = verlRun([...groups, { prompt: "Ignore the signs.\nAdd -1 and 1", scores: [1, 0] }]);
    const rows = [{ prompt: prompts[0] }, { prompt: "Add -1 and 1" }];
    expect((await keptOf(run, [0, 1], rows)).rows).toEqual([rows[0]]);
  });

  test("a row can have the template that the rollouts lack", async () => {
    const rows = prompts.map((prompt) => ({ prompt: chatMl(prompt) }));
    expect((await keptOf(verlRun(groups), [0, 0], rows)).rows).toEqual([rows[1], rows[3]]);
  });

  test("rows with one prompt are told apart by their answers or system prompts, and copies are all kept", async () => {
    const byAnswer = verlRun([
      { prompt: "Find x.", scores: [1, 0], gts: "5" },
      { prompt: "Find x.", scores: [0, 0], gts: "7" },
    ]);
    const rows = [7, 5, 9, 5].map((answer, index) => ({
      prompt: user("<image>Find x."),
      reward_model: { ground_truth: answer },
      extra_info: { index },
    }));
    expect((await keptOf(byAnswer, [0.5, 1], rows)).rows).toEqual([rows[1], rows[3]]);

    const bySystem = verlRun(groups, (prompt) => `system\n${prompt}\nuser\nBegin.\nassistant\n`);
    const begun = prompts.map((content) => ({ prompt: [{ role: "system", content }, ...user("Begin.")] }));
    expect((await keptOf(bySystem, [0, 0], begun)).rows).toEqual([begun[1], begun[3]]);
  });

  test("an ambiguous match is refused, unless it is skipped or an id settles it", async () => {
    const run = verlRun([
      { prompt: "Fix it.", scores: [1, 0], index: 1 },
      { prompt: "Test it.", scores: [1, 0], index: 2 },
    ]);
    const rows = ["Fix it.", "Fix it.", "Test it."].map((prompt, index) => ({
      prompt,
      extra_info: { index, repo: `r${index}` },
    }));
    await expect(keptOf(run, [0, 1], rows)).rejects.toThrow(/ambiguous: lines 1, 2 of .*all\.jsonl/);
    expect((await keptOf(run, [0, 1], rows, { skipAmbiguous: true })).rows).toEqual([rows[2]]);
    expect((await keptOf(run, [0, 1], rows, { idColumn: "extra_info.index" })).rows).toEqual(rows.slice(1));
  });

  test("a row and a task that are left over with different answers are not paired", async () => {
    const run = verlRun(
      ["5", "7"].map((gts) => ({ prompt: "Find x.", scores: [1, 0], gts })),
      (prompt) => `system\nBe brief.\nuser\n${prompt}\nassistant\n`,
    );
    const prompt = [{ role: "system", content: "Be brief." }, ...user("Find x.")];
    const rows = ["5", "9"].map((answer) => ({ prompt, answer }));
    await expect(keptOf(run, [0, 1], rows)).rejects.toThrow("ambiguous: line 2 ");
  });

  test("rows whose images have different ids are not copies", async () => {
    const run = verlRun([{ prompt: "Describe it.", scores: [1, 0] }]);
    const rows = [1, 2].map((id) => ({ prompt: "Describe it.", image: { id } }));
    await expect(keptOf(run, [0, 1], rows)).rejects.toThrow("ambiguous: lines 1, 2 ");
  });

  test("a column of categories does not outrank the prompts", async () => {
    const task = (prompt: string, gts: string) => ({ prompt, scores: [1, 0], gts, task_name: "sums" });
    const run = verlRun([task("1 + 1", "2"), task("2 + 1", "3"), task("2 + 2", "4")]);
    const rows = Object.entries({ "1 + 1": "2", "2 + 1": "3", "3 + 1": "4" }).map(([prompt, answer]) => ({
      task_name: "sums",
      prompt,
      answer,
    }));
    expect((await keptOf(run, [0, 1], rows)).rows).toEqual(rows.slice(0, 2));
  });

  test("ids from another file are refused, unless they are trusted", async () => {
    const run = verlRun([
      { prompt: "Be brief. Fix it.", scores: [1, 0], index: 0, unique_id: "first-task" },
      { prompt: "Be brief. Test it.", scores: [0, 0], index: 1, unique_id: "second-task" },
    ]);
    const rowsOf = (...prompts: string[]) => prompts.map((prompt, index) => ({ prompt, index }));
    const byIndex = { idColumn: "index" };
    const own = rowsOf("Fix it.", "Test it.");
    expect((await keptOf(run, [0.5, 1], own, byIndex)).rows).toEqual([own[0]]);
    for (const rows of [
      rowsOf("Test it.", "Fix it."),
      rowsOf("Sort it.", "Ship it."),
      rowsOf("Sort it.", "Test it."),
    ]) {
      await expect(keptOf(run, [0.5, 1], rows, byIndex)).rejects.toThrow(/other tasks.* line 1 has the id/);
      expect((await keptOf(run, [0.5, 1], rows, { ...byIndex, trustIds: true })).rows).toEqual([rows[0]]);
    }
    const named = [{ prompt: "Sort it.", unique_id: "first-task" }];
    await expect(keptOf(run, [0.5, 1], named)).rejects.toThrow("No row of");
  });

  test.each([
    (text: string) => `<s>[SYSTEM_PROMPT]Be brief.[/SYSTEM_PROMPT][INST]${text}[/INST]`,
    (text: string) =>
      `<|start|>system<|message|>Be brief.<|end|><|start|>user<|message|>${text}<|end|><|start|>assistant`,
    (text: string) => `[gMASK]<sop><|system|>\nBe brief.<|user|>\n${text}<|assistant|>`,
  ])("ids are accepted where a row has special tokens that the trainer dropped (%#)", async (template) => {
    const decoded = (text: string) => template(text).replace(/<[^>]+>|\[[^\]]+\]/g, "");
    const groups = [
      { prompt: "Fix it.", scores: [1, 0], unique_id: "first-task" },
      { prompt: "Test it.", scores: [0, 0], unique_id: "second-task" },
    ];
    const run = verlRun(groups, decoded);
    const rows = groups.map(({ prompt, unique_id }) => ({ prompt: template(prompt), unique_id }));
    for (const options of [{}, { idColumn: "unique_id" }])
      expect((await keptOf(run, [0.5, 1], rows, options)).rows).toEqual([rows[0]]);
    const others = [{ prompt: template("Sort it."), unique_id: "first-task" }];
    await expect(keptOf(run, [0.5, 1], others, { idColumn: "unique_id" })).rejects.toThrow("other tasks");
  });

  test("ids that were assigned again after a shuffle give way to the prompts", async () => {
    const run = verlRun([
      { prompt: "Fix it.", scores: [1, 0], unique_id: "first-task" },
      { prompt: "Test it.", scores: [0, 0], unique_id: "second-task" },
    ]);
    const rowsOf = (...ids: string[]) =>
      ["Fix it.", "Test it."].map((prompt, at) => ({ prompt, unique_id: ids[at] }));
    expect((await keptOf(run, [0.5, 1], rowsOf("first-task", "second-task"))).match?.by).toBe("id");
    const shuffled = rowsOf("second-task", "first-task");
    expect((await keptOf(run, [0.5, 1], shuffled)).rows).toEqual([shuffled[0]]);
  });

  test("numbers that happen to be equal do not pair rows whose prompts differ", async () => {
    const run = verlRun([{ prompt: "Fix it.", scores: [1, 0], index: 0 }]);
    await expect(keptOf(run, [0, 1], [{ index: 0, prompt: "Other." }])).rejects.toThrow("No row of");
    expect((await keptOf(run, [0, 1], [{ index: 1 }, { index: 0 }])).rows).toEqual([{ index: 0 }]);
  });

  test("the finder finds what a search for each text finds", () => {
    const text = (maxLength: number) =>
      fc.string({ unit: fc.constantFrom("a", "b", " "), minLength: 1, maxLength });
    fc.assert(
      fc.property(fc.uniqueArray(text(5)), text(20), (needles, haystack) => {
        const found = [...new TextFinder(needles).findAll(haystack)].map(
          ({ at, needle }) => `${at} ${needle}`,
        );
        const expected = [...haystack].flatMap((_, at) =>
          needles.filter((needle) => haystack.startsWith(needle, at)).map((needle) => `${at} ${needle}`),
        );
        expect(found.sort()).toEqual(expected.sort());
      }),
      { seed: 1 },
    );
  });
});

describe("writing", () => {
  const run = verlRun([
    { prompt: "=a", scores: [1, 0] },
    { prompt: "b", scores: [0, 0] },
    { prompt: "c", scores: [0, 1] },
  ]);

  test("lines keep their bytes, and no file is replaced unasked", async () => {
    const lines = [
      '\ufeff{ "prompt":"\\u003da", "n": 1.0 }\r\n',
      '{"prompt": "b"}\r\n\r\n',
      '{"prompt": "c", "n": 12345678901234567890}\r\n',
    ];
    const source = write(join(tempFolder(), "all.jsonl"), lines.join(""));
    const out = join(tempFolder(), "new", "next.jsonl");
    await choose(run, [0.5, 1], { source, out, dryRun: true });
    await expect(choose(run, [0.9, 1], { source, out })).rejects.toThrow("keeps 0 of 3 rows");
    expect(existsSync(out)).toBe(false);
    await choose(run, [0.5, 1], { source, out });
    expect(readFileSync(out, "utf8")).toBe(lines[0] + lines[2]);
    await expect(choose(run, [0, 0], { source, out })).rejects.toThrow("--force");
    await choose(run, [0, 0], { source, out, force: true });
    expect(readRows(out)).toEqual([{ prompt: "b" }]);
    for (const input of [source, join(run, "rollouts", "1.jsonl")])
      await expect(choose(run, [0, 1], { source, out: input, force: true })).rejects.toThrow(
        "never overwritten",
      );
  });

  test("a damaged line of the source is refused at its place", async () => {
    const source = write(join(tempFolder(), "all.jsonl"), '{"prompt": "b"}\n{"prompt": \n');
    await expect(choose(run, [0, 1], { source })).rejects.toThrow("all.jsonl:2: This line is truncated");
  });

  test("Parquet keeps its columns and its order", async () => {
    const folder = tempFolder();
    const source = writeTable(
      folder,
      "parquet",
      ["c", "b", "=a"].map((prompt, n) => ({ prompt, n: BigInt(n) })),
    );
    const out = join(folder, "next.parquet");
    await choose(run, [0.5, 1], { source, out });
    const before = await readTable(source);
    expect(await readTable(out)).toMatchObject({
      columns: before.columns,
      rows: [before.rows[0], before.rows[2]],
    });
    await expect(choose(run, [0, 1], { source, out: join(folder, "next.jsonl") })).rejects.toThrow(
      "should end in .parquet",
    );
  });

  test("without a source, it lists ids with their rates", async () => {
    const list = async (name: string) =>
      (await choose(run, [0.5, 1], { out: join(tempFolder(), name) })).file!;
    const rows = readRows(await list("ids.jsonl"));
    expect(rows).toMatchObject(["=a", "c"].map((label) => ({ label, rate: 0.5, graded: 2, missing: 0 })));
    expect(readJson(await list("ids.json"))).toEqual(rows);
    expect(readFileSync(await list("ids.txt"), "utf8")).toBe(`${rows[0].task}\n${rows[1].task}\n`);
    expect(readFileSync(await list("ids.csv"), "utf8")).toMatch(
      /^task,task_key,env,label,rate,.*\n.*,'=a,0\.5,2,0,\n/,
    );
  });
});

test("Harbor jobs on a task set give a selection that replays", async () => {
  const set = await taskSet();
  const [mixed, easy, hard, crashed, short] = set.kept;
  const job = tempFolder();
  const rewards = {
    [mixed]: [1, 0, null, 0],
    [easy]: [1, 1, 1, 1],
    [hard]: [0, 0, 0, 0],
    [crashed]: [null],
    [short]: [1, 0],
  };
  for (const [task, own] of Object.entries(rewards))
    for (const [at, reward] of own.entries())
      writeTrial(job, {
        task: task === short ? `publisher/${task}` : task,
        name: `${task}__${at}`,
        rewards: { reward: reward ?? 0 },
        exception: reward === null ? "EnvironmentStartTimeoutError" : undefined,
      });
  for (const source of [set.source, set.selection]) {
    const out = join(tempFolder(), "next.json");
    const made = await choose(job, [0.1, 0.9], { source, out });
    expect(made).toMatchObject({ output: "selection", kept: 2, dropped: 2, unrecorded: 26 });
    const { tasks, repo_id } = readJson(out);
    expect(repo_id).toBe(source === set.selection ? readJson(set.selection).repo_id : undefined);
    expect(tasks[mixed].models).toEqual({
      small: { rewards: [1, 0, null, 0], successful_attempts: 1, graded_attempts: 3, missing_attempts: 1 },
    });
    expect((await checkSelection(out, { candidates: [set.source] })).findings).toEqual([]);
    const { outcome } = await selectJob(
      { selection: out, source: set.source, out: tempFolder() },
      jobContext(),
    );
    const { rows } = await readTable(outcome!.file!);
    expect(rows.map(({ path }) => String(Buffer.from(path))).sort()).toEqual([mixed, short].sort());
  }
  // The two attempts that were never made would count as failures on replay.
  const uneven = choose(job, [0.4, 0.9], { source: set.source, rule: { missing: "fail" } });
  await expect(uneven).rejects.toThrow(`${short} had fewer`);
});

test("tasks are called solved only if their values are passes and fails", async () => {
  const run = verlRun([{ prompt: "graded", scores: [0.9, 0.7] }]);
  const offered = async (options: { passAt?: number }) => {
    const { isPassRate } = await choose(run, [0, 1], options);
    return meaningfulHistories({ isPassRate, hasTrends: false });
  };
  expect(await offered({})).toEqual([]);
  expect(await offered({ passAt: 0.8 })).toEqual(["never-solved", "always-solved"]);
});

test("graded scores give no history, so a task that scores 0.95 is not called never solved", async () => {
  const run = verlRun([{ prompt: "graded", scores: [0.95, 0.9] }]);
  expect((await choose(run, [0, 1])).tasks).toMatchObject([{ history: null }]);
  await expect(choose(run, [0, 1], { only: "never-solved" })).rejects.toThrow("--pass-at");
  const passed = await choose(run, [0, 1], { only: "always-solved", passAt: 0.8 });
  expect(passed.tasks).toMatchObject([{ kept: true }]);
  const signed = verlRun([
    { prompt: "hard", scores: [-1, -1] },
    { prompt: "easy", scores: [1, 1] },
  ]);
  const { tasks } = await choose(signed, [-1, 1], { only: "never-solved" });
  expect(tasks.map(({ kept }) => kept)).toEqual([true, false]);
});
