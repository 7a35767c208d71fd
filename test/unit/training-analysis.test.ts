import { readFileSync } from "node:fs";
import { join } from "node:path";
import { tableFromIPC } from "apache-arrow";
import { parquetReadObjects } from "hyparquet";
import { describe, expect, test } from "vitest";
import { compareRuns, compareScores } from "../../src/core/analysis/compare";
import { findPools, samplePool } from "../../src/core/analysis/pools";
import { findRanges } from "../../src/core/analysis/ranges";
import { findWeakSpots } from "../../src/core/analysis/weak-spots";
import { describeCompared, weakSpotsVerdict } from "../../src/core/analysis/wording";
import { parseQuery } from "../../src/core/query/query";
import { attemptsWith, findRows } from "../../src/core/query/search";
import { episode, exported, openRun, signal } from "../support/analysis";
import { toLines, writeEpisodes } from "../support/episodes";
import { siteRun, tempFolder, write } from "../support/files";

const times = <Item>(length: number, make: (at: number) => Item) =>
  Array.from({ length }, (_, at) => make(at));

/** Each step's rollouts, as verl writes them. */
function writeRun(steps: Record<string, Record<number, object[]>>) {
  const folder = join(tempFolder(), "grpo");
  for (const [split, own] of Object.entries(steps))
    for (const [step, rows] of Object.entries(own))
      write(
        join(folder, split, `${step}.jsonl`),
        toLines(
          rows.map((row, at) => ({
            input: "task 0",
            output: `reply ${step} ${at}`,
            score: 0,
            step: Number(step),
            ...row,
          })),
        ),
      );
  return folder;
}

const tasks = (name: string, scores: number[]) =>
  scores.map((score, at) => ({ input: `${name} ${at}`, score }));

const trained = (lastValidation = [1, 1]) =>
  writeRun({
    rollouts: { 1: tasks("train", [0.25, 0.25]), 2: tasks("train", [0.75, 0.75]) },
    validation: { 0: tasks("val", [0, 1]), 2: tasks("val", lastValidation) },
  });

describe("a comparison", () => {
  const compare = async (paths: string[], split?: "train" | "validation") =>
    compareScores(await Promise.all(paths.map(openRun)), { split });

  test("of two steps is of their validation", async () => {
    const run = trained();
    const comparison = await compare([`${run}@2`, `${run}@0`]);
    expect(comparison).toMatchObject({ unpaired: [0, 0], measures: [{ first: 1, second: 0.5 }] });
    expect(describeCompared(comparison)).toBe(
      "Compared: the validation rollouts of step 2 in the first run, and the validation rollouts of step 0 in the second.",
    );
    expect((await compare([`${run}@2`, `${run}@1`])).measures).toMatchObject([{ first: 0.75, second: 0.25 }]);
    await expect(compare([`${run}@2`, `${run}@0`], "train")).rejects.toThrow("no scored training rollout");
  });

  test("of two training runs is of their last validation, unless training is asked for", async () => {
    const runs = [trained([1, 1]), trained([0, 0])];
    expect(await compare(runs)).toMatchObject({
      measures: [{ first: 1, second: 0 }],
      notes: expect.arrayContaining([expect.stringContaining("only a run's last one")]),
    });
    const training = await compare(runs, "train");
    expect(training.measures).toMatchObject([{ first: 0.5, second: 0.5 }]);
    expect(describeCompared(training)).toBe("Compared: the training rollouts of steps 1 to 2 in both runs.");
  });

  test("keeps environments apart", async () => {
    const runOf = (scores: [string, number][]) =>
      writeEpisodes(scores.map(([id, score], at) => ({ ...episode(at, { score }), env: { id } })));
    const both = runOf([
      ["math", 1],
      ["code", 100],
      ["code", 7],
    ]);
    expect(
      await compare([
        both,
        runOf([
          ["math", 0],
          ["code", 40],
        ]),
      ]),
    ).toMatchObject({
      pairedTasks: 2,
      unpaired: [1, 0],
      measures: [],
      environments: [
        { env: "code", unpaired: [1, 0], measures: [{ difference: 60 }] },
        { env: "math", unpaired: [0, 0], measures: [{ difference: 1 }] },
      ],
    });
    expect(await compare([runOf([["math", 0]]), both])).toMatchObject({
      env: "math",
      unpaired: [0, 2],
      measures: [{ difference: -1 }],
    });
  });
});

describe("weak spots", () => {
  async function expectExactFilters(path: string, by: string[]) {
    const run = await openRun(path);
    const tables = await findWeakSpots([run], { by }, signal);
    for (const { filter, attempts } of tables.flatMap(({ overall, slices }) => [
      overall,
      ...slices.flatMap(({ cells }) => cells),
    ]))
      expect(attemptsWith(run.table, await findRows(run, parseQuery(filter), signal)).length, filter).toBe(
        attempts,
      );
    expect(tables[0].slices.map((slice) => slice.by)).toEqual(by);
    return tables;
  }

  test("give training and validation a table each", async () => {
    const tables = await findWeakSpots([await openRun(trained())], {}, signal);
    expect(tables.map(({ title, split, overall }) => [title, split, overall.value])).toEqual([
      ["grpo · training", "train", 0.5],
      ["grpo · validation", "validation", 0.75],
    ]);
  });

  test("slice by any field, and each filter lists exactly its cell", async () => {
    const rowAt = (step: number, at: number) => ({
      input: `task ${step} ${at >> 1}`,
      score: at === 5 ? null : Number(at % 3 !== 0),
      topic: ["Algebra", "algebra", "a, b", "042", "42", 'say "hi"'][at % 6],
      "Exact Match": ((step * at) % 17) / 10 - 0.3,
      penalty: at === 0 ? step / 7 : 0,
      sum: at % 2 ? 0.1 + 0.2 : 0.3,
    });
    const rollouts = Object.fromEntries(
      times(20, (step) => [step + 1, times(12, (at) => rowAt(step + 1, at))]),
    );
    const path = writeRun({ rollouts, validation: { 0: times(12, (at) => rowAt(1, at)) } });
    const [{ slices }] = await expectExactFilters(path, [
      "step",
      "topic",
      "sum",
      "Exact Match",
      "penalty",
      "advantage",
      "characters",
      "group",
      "task",
      "score",
      "mark",
      "run",
    ]);
    expect(slices.slice(0, 3).map(({ cells }) => cells.map(({ name }) => name))).toEqual([
      ["under 5", "5 to 9", "10 to 14", "15 or more"],
      expect.arrayContaining(["042", "42", "a, b", "Algebra", 'say "hi"']),
      ["0.3"],
    ]);
    expect(slices.find(({ by }) => by === "task")).toMatchObject({ cells: { length: 50 }, omitted: 70 });
    await expect(findWeakSpots([await openRun(path)], { by: ["topik"] }, signal)).rejects.toThrow(
      /no field topik.*topic/,
    );
  });

  test("say which runs lack the field, and list those last", async () => {
    const runs = [await openRun(siteRun("e5000001")), await openRun(trained())];
    expect((await findWeakSpots(runs, { by: ["step"] }, signal)).map(weakSpotsVerdict)).toEqual([
      ...times(2, () => expect.stringMatching(/^Nothing could be tested, since there are only 2 tasks/)),
      "These rollouts have no step.",
    ]);
  });

  test("of a duel slice by its challenger's own figures", async () => {
    const [{ slices }] = await expectExactFilters(siteRun("e5000001"), ["turns", "delta", "tag", "score"]);
    expect(slices[0].cells[0].filter).toContain("side:challenger turns=");
  });

  test.each([
    [times(5000, (at) => 1 + Math.floor(at / 10)), ["under 50", "50 to 99", "100 to 149"]],
    [times(200, (at) => Math.max(0, at - 179)), ["under 1", "1 or more"]],
    [times(100, (at) => at / 100), ["under 0.2", "0.2 to under 0.4", "0.4 to under 0.6"]],
  ])("put numbers into round ranges (%#)", (values, names) => {
    expect(
      findRanges("x", Float64Array.from(values))
        .cells.slice(0, 3)
        .map(({ name }) => name),
    ).toEqual(names);
  });
});

describe("an export of a training run", () => {
  test("leaves out validation unless it is asked for", async () => {
    const run = trained();
    expect(await exported(run)).toMatchObject({
      rows: 4,
      rollouts: { exported: 4, unmatched: 0, leftOut: { validation: 4 } },
    });
    expect((await exported(run, { filter: "score=0.25 OR step=0" })).rollouts).toEqual({
      exported: 2,
      unmatched: 4,
      leftOut: { validation: 2 },
    });
    expect((await exported(run, { include: ["validation"] })).rows).toBe(8);
    await expect(exported(`${run}@0`)).rejects.toThrow(/all validation rollouts.*--include validation/);
  });

  test("pairs within a group", async () => {
    const scored = (...scores: number[]) => scores.map((score) => ({ score }));
    const run = writeRun({ rollouts: { 1: scored(0, 0), 2: scored(0.5, 0.25), 3: scored(1, 1) } });
    const { written } = await exported(run, { as: "dpo" });
    expect(written.map((row) => [row.chosen[0].content, row.rejected[0].content])).toEqual([
      ["reply 2 0", "reply 2 1"],
    ]);
  });

  test.each([{}, { conversations: true }, { as: "dpo" as const }])(
    "never trains on the environment's output: %o",
    async (options) => {
      const mixed = { output: "Let me look. <tool_response>42</tool_response> So 42.", score: 1 };
      const { written, rollouts } = await exported(
        writeRun({ rollouts: { 1: [mixed, { score: 0.5 }, {}] } }),
        options,
      );
      expect(JSON.stringify(written)).not.toContain("tool_response");
      expect(rollouts).toMatchObject({ exported: 2, leftOut: { mixed: 1 } });
    },
  );

  test("has the rows of its preview, though a step was added", async () => {
    const run = trained();
    const { snapshot } = await exported(run, { as: "table", dryRun: true });
    write(join(run, "rollouts", "3.jsonl"), toLines([{ input: "new", output: "new", score: 1, step: 3 }]));
    expect((await exported(run, { as: "table", snapshot })).written).toHaveLength(8);
  });

  describe("as a table", () => {
    const KEY = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;
    const run = () =>
      writeRun({
        rollouts: {
          1: [{ output: `<think>Hm.</think>=cmd() ${KEY}`, score: 1, acc: 1, note: "mine" }, { acc: 0 }],
        },
        validation: { 0: [{}] },
      });

    test("has every field after the fixed columns, and the text if asked", async () => {
      const { written, redacted } = await exported(run(), { as: "table", text: true });
      expect(Object.keys(written[0]).slice(21)).toEqual([
        "mark",
        "note",
        "reward.acc",
        "step",
        "split",
        "group",
        "advantage",
        "characters",
        "field.note",
        "prompt",
        "reasoning",
        "reply",
      ]);
      expect(written.map(({ split }) => split).sort()).toEqual(["train", "train", "validation"]);
      expect(written.find(({ score }) => score === 1)).toMatchObject({
        step: 1,
        group: "1/1",
        advantage: expect.closeTo(Math.SQRT1_2, 4),
        "field.note": "mine",
        prompt: "task 0",
        reasoning: "Hm.",
        reply: "=cmd() [REDACTED:github-token]",
      });
      expect(redacted).toEqual({ "github-token": 1 });
      expect(readFileSync((await exported(run(), { as: "table", text: true }, "csv")).out, "utf8")).toContain(
        ",'=cmd() [",
      );
      await expect(exported(run(), { text: true })).rejects.toThrow("--text requires --as table");
    });

    test.each(["parquet", "arrow"])("is whole as %s, past one batch of rows", async (suffix) => {
      const count = 20_010;
      const { out, bytes } = await exported(
        writeRun({ rollouts: { 7: times(count, (score) => ({ score })) } }),
        { as: "table" },
        suffix,
      );
      const file = new Uint8Array(readFileSync(out));
      const rows =
        suffix === "arrow" ? tableFromIPC(file).toArray() : await parquetReadObjects({ file: file.buffer });
      expect([
        file.length,
        rows.length,
        rows.every(({ score, step }, at) => score === at && step === 7),
      ]).toEqual([bytes, count, true]);
    });
  });
});

test("weak spots suggests a field that can be tested, from a sample spread over the run", async () => {
  const rows = times(400, (at) => ({
    input: `task ${at}`,
    score: at % 2,
    all: "x",
    topic: at < 200 ? "a" : "b",
  }));
  const run = await openRun(writeRun({ rollouts: { 1: rows.map((row) => ({ ...row, output: "4" })) } }));
  expect((await findWeakSpots([run], {}, signal))[0]!.suggestedField).toBe("topic");
  const pool = findPools([run], null)[0]!;
  const sampled = samplePool(pool, 100).members[0].rows;
  for (const half of [sampled.filter((row) => row < 200), sampled.filter((row) => row >= 200)])
    expect(Math.abs(half.length - 50)).toBeLessThan(20);
  expect(samplePool(pool, 400).members[0].rows).toEqual(pool.members[0].rows);
});

test("a note on failures comes with a query that finds them", async () => {
  const failed = { ...episode(3), ok: false, errors: [{ type: "SandboxError", message: "It stopped." }] };
  const flaky = await openRun(writeEpisodes([episode(1), episode(2), failed]));
  const base = await openRun(writeEpisodes([1, 2, 3].map((id) => episode(id))));
  const { notes, failures } = await compareRuns([base, flaky], {}, signal);
  expect(failures).toEqual([{ note: notes[0], path: flaky.located.path, filter: "flag:failed" }]);
  expect([...(await findRows(flaky, parseQuery(failures[0]!.filter), signal))]).toEqual([0, 0, 1]);
});
