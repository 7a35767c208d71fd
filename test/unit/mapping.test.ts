import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { caveatsOf } from "../../src/core/query/caveats";
import { parseQuery } from "../../src/core/query/query";
import { relatedFilesOf } from "../../src/core/rollouts/related-files";
import { discoverRuns, locateRun } from "../../src/core/sources/locate";
import {
  formatMapping,
  type Mapping,
  mappingFlag,
  parseMapping,
} from "../../src/core/sources/mapped/mapping";
import { proposeMapping } from "../../src/core/sources/mapped/propose";
import { readMappings, saveMapping } from "../../src/core/sources/mapped/saved";
import { attemptsOf, openRun } from "../support/analysis";
import { list, tempFolder, write } from "../support/files";
import { type Suffix, SUFFIXES, writeTable } from "../support/tables";

type Row = Record<string, unknown>;

const QA = { prompt: "q", reply: "a" };
const chat = (...texts: string[]) =>
  texts.map((content, at) => ({ role: at % 2 ? "assistant" : "user", content }));

async function open(rows: Row[], mapping: Mapping, suffix: Suffix = "jsonl") {
  const file = writeTable(tempFolder(), suffix, rows);
  await saveMapping(file, mapping);
  return openRun(file);
}

describe("a mapped file", () => {
  test.each(SUFFIXES)("has its other columns as fields, numbers too, in a .%s file", async (suffix) => {
    const run = await open(
      [{ Q: "Hi", a: "Yo", "Wall time": 1.5, code: "007", ok: true, task: "x", api_key: "tulip-garden" }],
      QA,
      suffix,
    );
    const [attempt] = attemptsOf(run);
    expect(attempt).toMatchObject({ numbers: { Wall_time: 1.5, ok: 1 }, label: "Hi" });
    expect(run.table.fields.words).toEqual(expect.arrayContaining(["code", "data_task"]));
    expect(run.table.fields.words).not.toContain("api_key");
    expect([run.table.partNames(), attempt!.rollouts[0]!.score]).toEqual([[], null]);
  });

  test("reads a score in its usual forms, and skips a row whose score is something else", async () => {
    const scores = [true, "False", "pass", "0,5", "-1e-1", "", "NaN", null, "1,234", "great"];
    const run = await open(
      scores.map((s) => ({ q: "Hi", a: "Yo", s })),
      { ...QA, score: "s" },
    );
    expect(attemptsOf(run).map(({ rollouts }) => rollouts[0]!.score)).toEqual([
      1,
      0,
      1,
      0.5,
      -0.1,
      null,
      null,
      null,
    ]);
    expect(run.reader.overview().findings.at(-1)).toMatchObject({
      place: { line: 10 },
      message: expect.stringContaining('has a bad "s" (expected a number, true or false, received "great")'),
    });
  });

  test.each<[Row, Mapping, string[]]>([
    [
      { m: chat("Hi", "Yes?", "Help", "No") },
      { messages: "m" },
      ["prefix Hi,model Yes?,environment Help,model No"],
    ],
    [
      { m: chat("Hi", "Yes?", "Help"), a: "No" },
      { messages: "m", reply: "a" },
      ["prefix Hi,prefix Yes?,prefix Help,model No"],
    ],
    [
      { m: JSON.stringify(chat("Hi", "No")), q: "Hi", a: "No" },
      { ...QA, messages: "m" },
      ["prefix Hi,model No"],
    ],
    [
      { q: "Hi", r: { choices: [{ text: "No" }] } },
      { prompt: "q", reply: "r.choices.0.text" },
      ["prefix Hi,model No"],
    ],
    [{ q: "Hi", a: ["No", "Yes"] }, QA, ["prefix Hi,model No", "prefix Hi,model Yes"]],
    [{ q: "Hi", a: '{"role": "admin"}' }, QA, ['prefix Hi,model {"role": "admin"}']],
    [{ q: "Hi", a: null }, QA, ["prefix Hi"]],
  ])("makes turns of %j", async (row, mapping, expected) => {
    const run = await open([row], mapping);
    const attempts = await Promise.all(attemptsOf(run).map(({ id }) => run.readAttempt(id)));
    expect(
      attempts.map(({ rollouts }) =>
        rollouts[0]!.turns.map(({ origin, text }) => `${origin} ${text}`).join(),
      ),
    ).toEqual(expected);
  });

  test("skips a row of totals, and says so", async () => {
    const run = await open([{ q: "Hi", a: "Yo", s: 1 }, { s: 9 }], { ...QA, score: "s" }, "csv");
    expect([run.card.meanReward, run.reader.gaps().length]).toEqual([1, 1]);
  });

  test("may have a column that begins late, but not one that no row has", async () => {
    const rows = [...Array.from({ length: 300 }, () => ({ q: "Hi", a: "Yo" })), { q: "Hi", a: "Yo", s: 1 }];
    expect((await open(rows, { ...QA, score: "s" })).card.meanReward).toBe(1);
    await expect(open(rows, { ...QA, score: "z" })).rejects.toThrow(
      /no column "z" for the score\. Its columns are: q, a\b.* Change its entry in .*rollscope-mappings\.json/,
    );
  });

  test("is found by its name or a pattern, and is deleted without the mappings", async () => {
    const folder = tempFolder();
    const [one, two] = ["eval-1", "eval-2", "other"].map((name) =>
      writeTable(folder, "csv", [{ q: "Hi", a: "Yo" }], name),
    );
    const files = { "eval-*": QA, "eval-2.csv": { prompt: "a", reply: "q" }, "../outside.csv": QA };
    write(join(folder, "rollscope-mappings.json"), JSON.stringify({ version: 1, files }));
    expect((await discoverRuns(folder)).map(({ path }) => path).sort()).toEqual([one, two]);
    expect(attemptsOf(await openRun(two!))[0]!.label).toBe("Yo");
    expect(await relatedFilesOf(await locateRun(one!))).toEqual({ files: [one], fillsFolder: false });
  });
});

describe("saving a mapping", () => {
  test("keeps the other entries and the comments, also when several are saved at once", async () => {
    const folder = tempFolder();
    const path = write(
      join(folder, "rollscope-mappings.json"),
      `{\n// Ours.\n"version": 1, "files": {"a.csv": ${JSON.stringify(QA)}}}`,
    );
    await Promise.all(["b.csv", "c.csv"].map((name) => saveMapping(join(folder, name), { messages: "m" })));
    await saveMapping(join(folder, "b.csv"), null);
    expect(await readMappings(folder)).toEqual({ "a.csv": QA, "c.csv": { messages: "m" } });
    expect([readFileSync(path, "utf8").includes("// Ours."), list(folder)]).toEqual([
      true,
      ["rollscope-mappings.json"],
    ]);
  });

  test.each([
    '{"version": 1, "files": {',
    '{"version": 2, "files": {}}',
    '{"version": 1, "files": {"a": {"promt": "q"}}}',
  ])("leaves %s as it is, and no file beside it is read in another way", async (text) => {
    const file = writeTable(tempFolder(), "jsonl", [{ messages: chat("Hi", "Yo") }]);
    const path = write(join(dirname(file), "rollscope-mappings.json"), text);
    await expect(saveMapping(file, QA)).rejects.toThrow(`${path}:1:`);
    await expect(locateRun(file)).rejects.toThrow(`${path}:1:`);
    expect(readFileSync(path, "utf8")).toBe(text);
  });
});

test.each<[Row, string]>([
  [
    { id: 1, Question: "a", answer: "b", modelOutput: "c", is_correct: true },
    "prompt=Question,reply=modelOutput,score=is_correct",
  ],
  [
    { instance_id: "a", trajectory: chat("a", "b"), answer: "4", resolved: false },
    "messages=trajectory,score=resolved,task=instance_id",
  ],
  [
    { prompt: chat("a"), response: "b", eval: { reward: "0.5" }, step: 3 },
    "prompt=prompt,reply=response,score=eval.reward,step=step",
  ],
  [{ x: "What is it?", y: "It is this.", label: "cat" }, "prompt=x,reply=y"],
  [{ loss: 1, lr: 2 }, ""],
])("the proposal for %j is %s", (row, expected) => {
  expect(formatMapping(proposeMapping([row]))).toBe(expected);
});

test("the flag takes any column's name, and says what is wrong with it", () => {
  const mapping = parseMapping("prompt=Question, in full, Reply = it's");
  expect(mapping).toEqual({ prompt: "Question, in full", reply: "it's" });
  expect(mappingFlag(mapping)).toBe(String.raw`--map 'prompt=Question, in full,reply=it'\''s'`);
  expect(() => parseMapping("promt=q,reply=a")).toThrow('"promt" is not one of prompt, reply');
  expect(() => parseMapping("prompt=q")).toThrow("needs a column for the reply");
  expect(() => parseMapping("prompt=q,reply=a,reply=b")).toThrow("reply is given twice");
});

describe("a list inside an object", () => {
  const rows = ["One", "Two", "Three"].map((q) => ({ q, a: `${q}!` }));
  const labelsOf = async (text: string) => {
    const file = write(join(tempFolder(), "answers.json"), text);
    await saveMapping(file, QA);
    const run = await openRun(file);
    const last = await run.readAttempt(attemptsOf(run).at(-1)!.id);
    return [attemptsOf(run).length, last.rollouts[0]!.turns.at(-1)!.text, run.reader.gaps().length];
  };

  test.each([
    JSON.stringify({ totals: [{ n: 1 }, { n: 2 }], results: rows, model: "é" }),
    `\uFEFF${JSON.stringify({ config: { seeds: [1, 2] }, run: { results: rows } }, null, 2)}\n`,
    JSON.stringify({ mistakes: rows.slice(1), results: rows }, null, 2),
    rows.map((row) => JSON.stringify({ ...row, votes: [{ n: 1 }, { n: 2 }] })).join("\n"),
  ])("gives the rows, unless the file is JSON lines: %#", async (text) => {
    expect(await labelsOf(text)).toEqual([3, "Three!", 0]);
  });

  test("says which other lists have rows that were not read", async () => {
    const failed = [{ q: "Four", a: "?", error: "timeout" }];
    const file = write(join(tempFolder(), "answers.json"), JSON.stringify({ failed, by: { passed: rows } }));
    await saveMapping(file, QA);
    const run = await openRun(file);
    expect(attemptsOf(run)).toHaveLength(3);
    expect(run.reader.gaps()).toMatchObject([
      { message: expect.stringContaining('Only "by.passed" was read, and not "failed" (1 row).') },
    ]);
  });

  test("that is cut short gives its whole rows, and says so", async () => {
    const text = JSON.stringify({ results: rows }, null, 2);
    expect(await labelsOf(text.slice(0, text.indexOf("Three")))).toEqual([2, "Two!", 1]);
  });
});

test("numbers with separators are numbers, and an ambiguous comma is reported", async () => {
  const opened = async (text: string) => {
    const file = write(join(tempFolder(), "rows.csv"), text);
    await saveMapping(file, { ...QA, score: "s" });
    return openRun(file);
  };
  expect(attemptsOf(await opened("q;a;s;cost;size\nHi;Yo;1,250;0,5;1.250,25\n"))).toMatchObject([
    { numbers: { cost: 0.5, size: 1250.25 }, rollouts: [{ score: 1.25 }] },
  ]);
  const run = await opened('q,a,s,cost,size\nHi,Yo,1,"1,250","1,250.25"\n');
  expect(attemptsOf(run)[0]!.numbers.size).toBe(1250.25);
  expect(caveatsOf([run], parseQuery("cost>1"))).toMatchObject([
    { message: expect.stringContaining('"1,250"') },
  ]);
  const dataset = write(join(tempFolder(), "data.csv"), "prompt;completion;score;cost\nHi;Yo;0,5;1,5\n");
  expect(attemptsOf(await openRun(dataset))).toMatchObject([
    { numbers: { cost: 1.5 }, rollouts: [{ score: 0.5 }] },
  ]);
});

test("fields over the limit are reported", async () => {
  const wide = Object.fromEntries(Array.from({ length: 320 }, (_, at) => [`c${at}`, at]));
  const { gaps, findings } = (await open([{ q: "Hi", a: "Yo", ...wide }], QA)).reader.overview();
  const reported = [{ message: expect.stringMatching(/more than 300 fields, so "c29\d"/) }];
  expect([gaps, findings]).toMatchObject([reported, reported]);
});
