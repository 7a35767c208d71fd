import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, test } from "vitest";
import { compareScores } from "../../src/core/analysis/compare";
import { findWeakSpots } from "../../src/core/analysis/weak-spots";
import { attemptsIn } from "../../src/core/rollouts/attempts";
import { relatedFilesOf } from "../../src/core/rollouts/related-files";
import { discoverRuns, locateRun } from "../../src/core/sources/locate";
import { exported, openRun, signal } from "../support/analysis";
import { tempFolder } from "../support/files";
import { appendLines } from "../support/sources/invented";
import { sampleLine, TIME } from "../support/sources/lm-eval";

function writeRun(samples: Record<string, object[]>, results?: object, folder = tempFolder(), time = TIME) {
  const files = Object.entries(samples).map(([name, lines]) =>
    appendLines(join(folder, `samples_${name}_${time}.jsonl`), lines),
  );
  const file = join(folder, `mine_${time}.json`);
  if (results) writeFileSync(file, JSON.stringify(results, null, 2));
  return { folder, files, file };
}

const generated = (id: number, rest: Record<string, unknown>) =>
  sampleLine(id, `Question ${id}`, `Reply ${id}`, rest);
const scored = (metric: string, values: unknown[]) =>
  values.map((value, id) => generated(id, { filter: "none", metrics: [metric], [metric]: value }));

function chosen(requests: [string, string, number][], target: string, acc: number) {
  return {
    ...generated(0, { target, acc }),
    arguments: Object.fromEntries(
      requests
        .map(([context, choice], at) => [`gen_args_${at}`, { arg_0: context, arg_1: choice }])
        .reverse(),
    ),
    resps: requests.map(([, , value]) => [[String(value), "False"]]),
  };
}

async function summaryOf(path: string) {
  const run = await openRun(path);
  const { rewards, findings, gaps } = run.reader.overview();
  return {
    run,
    ...rewards!,
    findings,
    gaps,
    rollouts: [...attemptsIn(run.table)].map(({ rollouts }) => rollouts[0]!),
  };
}

test("the time tells a folder's runs apart, and a run owns only its files", async () => {
  const results = { results: { sums: { "acc,none": 1 } }, model_name: "acme/base" };
  const first = writeRun({ sums: scored("acc", [1]) }, results);
  writeRun({ long_sums: scored("acc", [0]) }, undefined, first.folder, "2026-03-05T00-00-00");
  const cards = await Promise.all((await discoverRuns(first.folder)).map((run) => run.card()));
  expect(cards.map(({ environment, model }) => [environment, model]).sort()).toEqual([
    ["long_sums", null],
    ["sums", "acme/base"],
  ]);
  expect(await relatedFilesOf(await locateRun(first.files[0]!))).toEqual({
    files: [...first.files, first.file],
    fillsFolder: false,
  });
});

test("results without samples say how to get them", async () => {
  const { folder, file } = writeRun({}, { results: { sums: { "acc,none": 1 } } });
  for (const path of [folder, file]) await expect(locateRun(path)).rejects.toThrow("--log_samples");
});

test.each(["named", "old"])("%s filters are one rollout, and a lost first line is no score", async (age) => {
  const lines = Object.entries({ strict: [0, 1, 0, 0], loose: [1, 1, 1, 0] }).flatMap(([filter, values]) =>
    values.map((match, id) =>
      generated(id, {
        match,
        filtered_resps: [filter],
        ...(age === "named" && { filter, metrics: ["match"] }),
      }),
    ),
  );
  const results = {
    results: { sums: { "match,strict": 0.25, "match_stderr,strict": 0.1, "match,loose": 0.75 } },
  };
  const { folder, files } = writeRun({ sums: lines }, results);
  const whole = await summaryOf(folder);
  expect(whole.rollouts.map(({ score }) => score)).toEqual([0, 1, 0, 0]);
  expect(whole.rollouts[0]!.parts).toEqual({ match: 0, "match/loose": 1 });
  expect(whole.run.attemptAt(0).fields).toMatchObject({ extracted: "strict", extracted_loose: "loose" });
  expect(whole.headlines!.map(({ recomputed }) => recomputed)).toEqual([0.25, 0.75]);

  writeFileSync(files[0]!, readFileSync(files[0]!, "utf8").replace('{"doc_id":2', "{"));
  const damaged = await summaryOf(folder);
  expect(damaged.rollouts.map(({ score }) => score)).toEqual([0, 1, 0, null]);
  expect(damaged.audit!.status).toBe("incomplete");
});

test.each<[string, Parameters<typeof chosen>, string[]]>([
  [
    "an index",
    [
      [
        ["Q", " a", -2],
        ["Q", " b", -1],
      ],
      "0",
      0,
    ],
    ["-2.000 target a", "-1.000 likeliest b"],
  ],
  [
    "a text that looks like an index",
    [
      [
        ["Q", " 1", -2],
        ["Q", " 2", -1],
      ],
      "1",
      0,
    ],
    ["-2.000 target 1", "-1.000 likeliest 2"],
  ],
  [
    "a placeholder",
    [
      [
        ["Q", " a", -2],
        ["Q", " b", -1],
      ],
      "0",
      0.4,
    ],
    ["-2.000 a", "-1.000 likeliest b"],
  ],
  [
    "unconditional requests",
    [
      [
        ["Q", " a", -2],
        ["Q", " b", -3],
        ["", " a", -9],
        ["", " b", -1],
      ],
      "[0, 1]",
      1,
    ],
    ["-2.000 likeliest, target a", "-3.000 target b"],
  ],
  [
    "choices in the context",
    [
      [
        ["The cat", " ran", -2],
        ["The cow", " ran", -1],
      ],
      "ran",
      0,
    ],
    ["-2.000 target cat ran", "-1.000 likeliest cow ran"],
  ],
])("choices are marked, and never exported as a reply: %s", async (_name, line, expected) => {
  const { folder } = writeRun({ quiz: [chosen(...line)], sums: scored("acc", [1]) });
  const { rollouts } = await (await openRun(folder)).readAttempt("quiz:0");
  const shown = rollouts[0]!.turns.at(-1)!.text.split("\n").slice(3, -1);
  expect(shown.map((own) => own.trim().replace(/ +/g, " "))).toEqual(expected);
  expect((await exported(folder, {})).written.map(({ attempt }) => attempt)).toEqual(["sums:0"]);
});

test("repeats are branches, and their shared score trains none of them", async () => {
  const { folder } = writeRun({
    votes: [generated(0, { resps: [["4", "5"]], acc: 1 })],
    sums: scored("acc", [1]),
  });
  const { turns } = (await (await openRun(folder)).readAttempt("votes:0")).rollouts[0]!;
  expect(turns.slice(2).map(({ parent, text }) => [parent, text])).toEqual([
    [1, "4"],
    [1, "5"],
  ]);
  expect((await exported(folder, {})).written).toHaveLength(1);
});

test("the messages for a chat API are turns, and no key is shown or exported", async () => {
  const messages = JSON.stringify([
    { role: "system", content: "Be brief." },
    { role: "user", content: "2 + 2?" },
  ]);
  const line = generated(0, { acc: 1, arguments: { gen_args_0: { arg_0: [messages], arg_1: {} } } });
  const { folder } = writeRun(
    { sums: [line] },
    { results: { sums: { "acc,none": 1 } }, config: { model_args: "api_key=plum" } },
  );
  const { written } = await exported(folder, {});
  expect(written[0].prompt.map(({ content }: any) => content)).toEqual(["Be brief.", "2 + 2?"]);
  expect(JSON.stringify([written, (await openRun(folder)).reader.overview()])).not.toContain("plum");
});

test("perplexities follow their own rules, and lists and NaN are no scores", async () => {
  const text = (id: number, value: number, bytes: number) =>
    generated(id, {
      arguments: { gen_args_0: { arg_0: "Some text" } },
      resps: [[String(value)]],
      bits_per_byte: [value, bytes],
    });
  const { folder } = writeRun(
    {
      a: [text(0, -Math.LN2 * 8, 4), text(1, -Math.LN2 * 12, 12)],
      b: [generated(0, { perplexity: -1, acc: 1 }), generated(1, { perplexity: -3, acc: 0 })],
      c: [generated(0, { f1: [1, 0], acc: null, other: 7 })],
    },
    {
      results: {
        a: { "bits_per_byte,none": 1.25 },
        b: { "perplexity,none": Math.exp(2) },
        c: { "f1,none": 0.5 },
      },
    },
  );
  const { rollouts, audit } = await summaryOf(folder);
  expect(rollouts.map(({ score }) => score)).toEqual([expect.closeTo(-2), expect.closeTo(-1), 1, 0, null]);
  expect(audit!.checks.map(({ matches }) => matches)).toEqual([true, true, null]);
});

function writeGroup(scoreOf: (subject: number, id: number) => number, figure?: number) {
  const samples = Object.fromEntries(
    Array.from({ length: 57 }, (_, subject) => [
      `quiz_${subject}`,
      scored(
        "acc",
        Array.from({ length: subject === 0 ? 12 : 2 }, (_, id) => scoreOf(subject, id)),
      ),
    ]),
  );
  const meanOf = (lines: any[]) => lines.reduce((total, { acc }) => total + acc, 0) / lines.length;
  const names = Object.keys(samples);
  const members = {
    ...samples,
    stem: names.slice(0, 9).flatMap((name) => samples[name]!),
    quiz: Object.values(samples).flat(),
  };
  const results = Object.fromEntries(
    Object.entries(members).map(([name, lines]) => [
      name,
      { "acc,none": (name === "quiz" && figure) || meanOf(lines) },
    ]),
  );
  return writeRun(samples, {
    results,
    group_subtasks: { stem: names.slice(0, 9), quiz: ["stem", ...names.slice(9)] },
    "n-samples": { quiz_0: { effective: 12 } },
  });
}

test("a group is one section, compared as a whole and by benchmark", async () => {
  const worse = await openRun(writeGroup((subject) => Number(subject > 0)).folder);
  const better = await openRun(writeGroup(() => 1).folder);
  expect(worse.reader.overview().rewards).toMatchObject({
    sections: [],
    all: { mean: 112 / 124 },
    audit: { status: "matches" },
  });
  expect(worse.card.environment).toBe("quiz");
  const { pairedTasks, measures, benchmarks } = compareScores([worse, better]);
  expect([pairedTasks, measures[0]!.difference, benchmarks.length]).toEqual([124, -12 / 124, 57]);
  expect(benchmarks[0]).toMatchObject({ name: "quiz_0", difference: -1 });
  const [table] = await findWeakSpots([worse], {}, signal);
  expect(table!.slices[0]).toMatchObject({ by: "benchmark", cells: { length: 57 } });
});

test("a section is titled by its own name", async () => {
  const titleOf = async (path: string) => (await openRun(path)).card.environment;
  expect(await titleOf(`${writeGroup(() => 1).folder}@quiz`)).toBe("quiz");
  const { folder } = writeRun({ sums: scored("acc", [1]), words: scored("em", [0]) });
  expect(await titleOf(`${folder}@wor`)).toBe("words");
});

test("a group's figure may count its benchmarks evenly, and any other is a mismatch at its line", async () => {
  const even = await summaryOf(writeGroup((subject) => Number(subject > 0), 56 / 57).folder);
  expect([even.audit!.status, even.headlines![0]!.rule]).toEqual([
    "matches",
    expect.stringContaining("weighted equally"),
  ]);
  const { folder, file } = writeGroup(() => 1, 0.123);
  const { findings } = await summaryOf(folder);
  expect(findings.map(({ code }) => code)).toEqual(["headline-mismatch"]);
  expect(readFileSync(file, "utf8").split("\n")[findings[0]!.place.line - 1]).toContain("0.123");
});

describe("the figure reported beside a mean", () => {
  const samples = { a: scored("em", [0, 0, 0, 1]), b: scored("acc", [1, 0]), c: scored("acc", [1, 1]) };
  const results = { a: { "em,none": 0.25 }, b: { "acc,none": 0.5 }, c: { "acc,none": 1 } };
  const writeMixed = () =>
    writeRun(samples, {
      results: { ...results, all: { "em,none": 0.25, "acc,none": 0.75 } },
      group_subtasks: { all: ["a", "b", "c"] },
    }).folder;

  test("is the group's for the run, with what it covers, and each section's own", async () => {
    const { pooled, reported, sections } = await summaryOf(writeMixed());
    expect([pooled!.mean, reported]).toEqual([
      0.5,
      {
        name: "all/acc,none",
        stated: 0.75,
        recomputed: 0.75,
        rule: "It covers 4 of the 8 rollouts, since a has no acc,none.",
      },
    ]);
    expect(sections.map(({ env, reported: own }) => [env, own!.name, own!.stated, own!.rule])).toEqual([
      ["a", "em,none", 0.25, null],
      ["b", "acc,none", 0.5, null],
      ["c", "acc,none", 1, null],
    ]);
  });

  test("is a section's own when only that is open", async () => {
    const { all, reported, audit } = await summaryOf(`${writeMixed()}@b`);
    expect([all.mean, reported!.name, reported!.stated, audit!.status]).toEqual([
      0.5,
      "b/acc,none",
      0.5,
      "matches",
    ]);
  });

  test("is absent for benchmarks that share no group", async () => {
    expect((await summaryOf(writeRun(samples, { results }).folder)).reported).toBeUndefined();
  });

  test("is never that of a benchmark whose rollouts are missing", async () => {
    const { reported } = await summaryOf(writeRun({ c: samples.c }, { results }).folder);
    expect(reported).toMatchObject({ name: "c/acc,none", stated: 1 });
  });

  test("says what the rollouts give if that differs", async () => {
    const { reported } = await summaryOf(writeGroup(() => 1, 0.123).folder);
    expect(reported).toMatchObject({
      name: "quiz/acc,none",
      stated: 0.123,
      rule: "The rollouts give 1.000.",
    });
  });
});

test("missing samples are a gap, and a damaged results file costs no rollout", async () => {
  const { folder, files, file } = writeGroup(() => 1);
  writeFileSync(files[0]!, readFileSync(files[0]!, "utf8").replace(/.*\n/, ""));
  rmSync(files[1]!);
  const { audit, gaps } = await summaryOf(folder);
  expect([audit!.status, gaps[0]!.message]).toEqual([
    "incomplete",
    expect.stringContaining("11 of the 12 tasks of quiz_0 are here, and 1 other"),
  ]);
  expect((await openRun(files[2]!)).card.name).toBe(`2026-03-04 05:06:07/${basename(files[2]!)}`);
  appendFileSync(file, "{");
  expect(await summaryOf(folder)).toMatchObject({ attempts: 121, findings: [{ code: "bad-file" }] });
});

test("where lower is better, the run with less is ahead, and a run that does not say so does not pair", async () => {
  const runOf = (wer: number, isKnown = true, metric = "wer") => {
    const results = {
      results: { speech: { [`${metric},none`]: wer } },
      higher_is_better: { speech: { [metric]: false } },
    };
    return openRun(
      writeRun({ speech: scored(metric, Array(12).fill(wer)) }, isKnown ? results : undefined).folder,
    );
  };
  const { measures, notes } = compareScores([await runOf(0.25), await runOf(0.75)]);
  expect([measures[0]!.difference, measures[0]!.wins, notes[0]]).toEqual([
    0.5,
    12,
    expect.stringContaining("Lower is better for wer"),
  ]);
  expect(compareScores([await runOf(0.25, false), await runOf(0.75, false)]).measures[0]!.difference).toBe(
    0.5,
  );
  expect(compareScores([await runOf(0.75, false, "slips"), await runOf(0.25, true, "slips")])).toMatchObject({
    pairedTasks: 0,
    notes: [expect.stringContaining("score them differently")],
  });
});

test("RULER's -1 for another length of context is no score", async () => {
  const lines = [{ 4096: 1 }, { 4096: -1, 8192: 0.5 }].map((metrics, id) => generated(id, metrics));
  const results = { results: { niah: { "4096,none": 1, "8192,none": 0.5 } } };
  const { rollouts, audit } = await summaryOf(writeRun({ niah: lines }, results).folder);
  expect([rollouts.map(({ score }) => score), audit!.status]).toEqual([[1, 0.5], "matches"]);
});

test("before 0.4.3, samples are lists that are named after the model, and groups list no members", async () => {
  const folder = tempFolder();
  const writeList = (name: string, values: number[]) => {
    const file = join(folder, `pretrained__acme__${name}.jsonl`);
    const lines = values.map((acc, id) => generated(id, { acc }));
    writeFileSync(file, JSON.stringify(lines, null, 2));
    return file;
  };
  writeList("base_sums", [1, 0]);
  writeList("base_long_sums", [1, 1, 1]);
  const earlier = writeList("base-2_sums", [0]);
  const results = {
    results: { maths: { "acc,none": 0.8 }, sums: { "acc,none": 0.5 }, long_sums: { "acc,none": 1 } },
    groups: { maths: { "acc,none": 0.8 } },
    configs: { sums: { group: "maths_easy" }, long_sums: { group: ["maths_hard"] } },
    config: { model_args: "pretrained=acme/base" },
  };
  writeFileSync(join(folder, "results.json"), JSON.stringify(results));
  const { run, audit, gaps, headlines } = await summaryOf(folder);
  expect([run.card.model, run.card.environment, audit!.status, gaps]).toEqual([
    "acme/base",
    "maths",
    "matches",
    [],
  ]);
  expect(headlines![0]).toMatchObject({ name: "maths/acc,none", recomputed: 0.8 });
  expect((await summaryOf(earlier)).rollouts).toMatchObject([{ score: 0 }]);
});

test("a token among the model's arguments in a file's name is not exported", async () => {
  const folder = tempFolder();
  const file = join(folder, "pretrained__acme__base,token__tulip-garden_sums.jsonl");
  writeFileSync(file, JSON.stringify([generated(0, { acc: 1 })]));
  writeFileSync(join(folder, "results.json"), JSON.stringify({ results: { sums: { "acc,none": 1 } } }));
  for (const as of ["sft", "table"] as const) {
    const { written } = await exported(folder, { as });
    expect(written).toMatchObject([{ file: "pretrained__acme__base,token__hidden.jsonl" }]);
    expect(JSON.stringify(written)).not.toContain("tulip");
  }
});
