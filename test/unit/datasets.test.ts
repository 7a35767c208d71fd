import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT } from "../../scripts/lib/project";
import { parseQuery } from "../../src/core/query/query";
import { findRows, ROW_MATCHES } from "../../src/core/query/search";
import { attemptsOf, exported, openRun, signal } from "../support/analysis";
import { tempFolder, write } from "../support/files";
import { type Suffix, writeTable } from "../support/tables";

type Row = Record<string, unknown>;

const open = (rows: Row[], suffix: Suffix = "jsonl") => openRun(writeTable(tempFolder(), suffix, rows));
const from = (speaker: string, value: string) => ({ from: speaker, value });
const user = (content: string) => ({ role: "user", content });
const assistant = (content: string) => ({ role: "assistant", content });

/** The first row's conversations, with a star on what is trained. */
async function read(row: Row, suffix?: Suffix) {
  const run = await open([row], suffix);
  const { rollouts } = await run.readAttempt(attemptsOf(run)[0]!.id);
  return rollouts.map(({ turns }) =>
    turns
      .map(({ role, origin, text, toolCalls = [] }) => {
        const calls = toolCalls.map((call) => call.name + call.arguments).join();
        return `${role}${origin === "model" ? "*" : ""}: ${text}${calls}`;
      })
      .join(" | "),
  );
}

const PAIR = ["user: Hi | assistant*: Good", "user: Hi | assistant*: Bad"];
const LONG_PAIR = ["Good", "Bad"].map(
  (end) => `user: Hi | assistant: Yes? | user: Help | assistant*: ${end}`,
);
const hh = (end: string) => `\n\nHuman: Hi\n\nAssistant: Yes?\n\nHuman: Help\n\nAssistant:${end}`;
const long = (end: string) => [user("Hi"), assistant("Yes?"), user("Help"), assistant(end)];

const SHAPES: [string, Row, string[]][] = [
  [
    "ShareGPT with tools",
    {
      system: "Be brief.",
      conversations: [
        from("human", "Rain?"),
        from("function_call", '{"name": "weather", "arguments": {"city": 12345678901234567891}}'),
        from("observation", "wet"),
        from("gpt", "Yes."),
      ],
    },
    [
      'system: Be brief. | user: Rain? | assistant*: weather{"city": 12345678901234567891} | tool: wet | assistant*: Yes.',
    ],
  ],
  ["conversations with roles", { conversations: [user("Hi"), assistant("Good")] }, [PAIR[0]!]],
  ["ShareGPT under messages", { messages: [from("human", "Hi"), from("gpt", "Good")] }, [PAIR[0]!]],
  [
    "a ShareGPT reply of no weight",
    {
      conversations: [
        from("human", "Hi"),
        { ...from("gpt", "Yes?"), weight: 0 },
        from("human", "Help"),
        from("gpt", "Good"),
      ],
    },
    [LONG_PAIR[0]!],
  ],
  ["Alpaca without an input", { instruction: "Hi", input: "", output: "Good" }, [PAIR[0]!]],
  [
    "Alpaca with all its columns",
    { system: "Be brief.", history: [["Hi", "Yes?"]], instruction: "Double it.", input: "2", output: "4" },
    ["system: Be brief. | user: Hi | assistant*: Yes? | user: Double it.\n2 | assistant*: 4"],
  ],
  ["an Alpaca pair", { instruction: "Hi", input: "", chosen: "Good", rejected: "Bad" }, PAIR],
  ["a pair with a question", { system: "", question: "Hi", chosen: "Good", rejected: "Bad" }, PAIR],
  [
    "a ShareGPT pair",
    { conversations: [from("human", "Hi")], chosen: from("gpt", "Good"), rejected: from("gpt", "Bad") },
    PAIR,
  ],
  ["an HH pair", { chosen: hh(" Good"), rejected: hh(" Bad") }, LONG_PAIR],
  ["an HH prompt", { prompt: hh(""), chosen: "Good", rejected: "Bad" }, LONG_PAIR],
  ["a pair that holds its prompt", { chosen: long("Good"), rejected: long("Bad") }, LONG_PAIR],
  [
    "a pair that repeats its prompt",
    { prompt: "Hi", chosen: [user("Hi"), assistant("Good")], rejected: [user("Hi"), assistant("Bad")] },
    PAIR,
  ],
  [
    "a row with empty columns",
    { prompt: "Hi", completion: "Good", messages: null, chosen: null },
    [PAIR[0]!],
  ],
];

describe.each(["jsonl", "json", "parquet"] as const)("in a .%s file", (suffix) => {
  test.each(SHAPES)("%s is read", async (_, row, expected) => {
    expect(await read(row, suffix)).toEqual(expected);
  });
});

test("further columns are fields, and a phrase may span an instruction and its input", async () => {
  const run = await open(
    [1, 2, 3].map((level) => ({
      instruction: "Double it.",
      input: `Number ${level}`,
      output: "Done",
      source: level > 1 ? "web" : "book",
      meta: { "hard level": level },
    })),
  );
  const count = async (query: string) =>
    (await findRows(run, parseQuery(query), signal)).filter((row) => row === ROW_MATCHES).length;
  expect([await count("source:web"), await count("meta.hard_level>2")]).toEqual([2, 1]);
  expect(await count(String.raw`/it\.\nNumber 2/`)).toBe(1);
});

test("pairs without a prompt column are a task each", async () => {
  const rows = ["One", "Two"].map((word) => ({
    chosen: `\n\nHuman: ${word}\n\nAssistant: Good`,
    rejected: `\n\nHuman: ${word}\n\nAssistant: Bad`,
  }));
  expect(attemptsOf(await open(rows)).map(({ label }) => label)).toEqual(["One", "Two"]);
});

test("rows whose further columns are now read keep the hashes that marks and hold-outs depend on", async () => {
  const [repeated, withSystem, transcript] = attemptsOf(
    await open([
      { prompt: "Hi", chosen: [user("Hi"), assistant("Good")], rejected: [user("Hi"), assistant("Bad")] },
      { system: "Be brief.", messages: [user("Yo"), assistant("Good")] },
      { chosen: hh(" Good"), rejected: hh(" Bad") },
    ]),
  );
  expect(
    [repeated, withSystem].map((one) =>
      [one!.id, one!.fingerprints[0], one!.task, one!.identity?.content].join(" "),
    ),
  ).toEqual([
    "f2588e0ce3df2020 6e0003e6703399c7 de3993eb 5877c74e858a49ba",
    "fbb4b583a71b0776 12e4a52079de92d4 4f241350 71209a1bb14dbaf0",
  ]);
  expect([transcript!.id, ...transcript!.fingerprints].join(" ")).toBe("958467b31e36e4f6 40185ef3f59375c3");
});

const UNREAD = join(ROOT, "..", "shared", "samples", "faults", "unread-datasets");

test.skipIf(!existsSync(UNREAD)).each(["alpaca", "sharegpt", "conversations-with-roles"])(
  "the sample %s opens whole",
  async (name) => {
    const run = await openRun(join(UNREAD, `${name}.jsonl`));
    const attempts = attemptsOf(run);
    expect([new Set(attempts.map(({ task }) => task)).size, run.reader.gaps()]).toEqual([3, []]);
    expect((await run.readAttempt(attempts[2]!.id)).rollouts[0]!.turns.at(-1)).toMatchObject({
      origin: "model",
      text: "It is 6.",
    });
  },
);

test("a preference dataset exports its own pairs, with or without scores", async () => {
  const pair = (name: string, scores: Row = {}) => ({
    prompt: "Hi",
    chosen: `Good ${name}`,
    rejected: `Bad ${name}`,
    ...scores,
  });
  const rows = [
    pair("a"),
    pair("b"),
    pair("c", { chosen_score: 9, rejected_score: 8 }),
    pair("tied", { chosen_score: 5, rejected_score: 5 }),
    pair("d", { score_chosen: 8.5, score_rejected: 3 }),
    pair("also tied", { score_chosen: 7, score_rejected: 7 }),
  ];
  const { written } = await exported(writeTable(tempFolder(), "jsonl", rows), { as: "dpo" });
  expect(written).toMatchObject(
    ["a", "b", "c", "d"].map((name) => ({
      chosen: [{ content: `Good ${name}` }],
      rejected: [{ content: `Bad ${name}` }],
    })),
  );
});

describe("media in a column of its own", () => {
  const chat = (columns: Row, question = "What is this?") => ({
    messages: [user(question), assistant("A cat")],
    score: 1,
    ...columns,
  });

  test.each<[Row, object]>([
    [chat({ images: ["cat.jpg"] }), { images: 1 }],
    [chat({ image: { bytes: "AA==", path: null } }), { images: 1 }],
    [chat({ image: "coco/17" }, "<image>What is this?"), { images: 1 }],
    [{ instruction: "Describe it.", output: "A cat", score: 1, Image: "cat.PNG" }, { images: 1 }],
    [chat({ image: "\uFFFDPNG\r\n" }), { images: 1 }],
    [chat({ image: "iVBORw0K".repeat(30) }), { images: 1 }],
    [chat({ audios: ["cat.wav"] }), { "other-content": 1 }],
    [chat({ images: [] }), {}],
    [chat({ images: null }, "What does SVG's <image> do?"), {}],
    [chat({ image: "python:3.12-slim" }), {}],
  ])("in %j leaves out %j", async (row, leftOut) => {
    const summary = await exported(writeTable(tempFolder(), "jsonl", [row]), { dryRun: true });
    expect([summary.leftOut, summary.rows]).toEqual([leftOut, 1 - Object.keys(leftOut).length]);
  });

  test("is noticed in a trainer's dump too", async () => {
    const row = { input: "What is this?", output: "A cat", score: 1, step: 1, images: ["cat.jpg"] };
    const file = write(join(tempFolder(), "1.jsonl"), `${JSON.stringify(row)}\n`);
    expect((await exported(file, { dryRun: true })).leftOut).toEqual({ images: 1 });
  });
});

test("an SFT export says how many rows scored 0 or less, unless there is a minimum score", async () => {
  const rows = [0, -1, 0.5].map((score) => ({ messages: [user("Hi"), assistant(`At ${score}`)], score }));
  const file = writeTable(tempFolder(), "jsonl", rows);
  expect((await exported(file)).notes).toEqual([expect.stringMatching(/^2 of 3 rows scored 0 or less/)]);
  expect((await exported(file, { minScore: 0 })).notes).toEqual([]);
  expect((await exported(file, { filter: "score>0" })).notes).toEqual([]);
});

test.each([{ loss: false }, { training: false }, { masked: true }, { step_loss_mask: 0 }])(
  "a reply with %j is not trained on, and its row keeps its hashes",
  async (mask) => {
    const row = (keys: Row) => ({
      messages: [user("Hi"), { ...assistant("Yes?"), ...keys }, user("Help"), assistant("Good")],
      score: 1,
    });
    const { written } = await exported(writeTable(tempFolder(), "jsonl", [row(mask)]));
    expect(written).toMatchObject([{ completion: [{ content: "Good" }] }]);
    const [masked, plain] = attemptsOf(await open([row(mask), row({})]));
    expect([masked!.fingerprints, masked!.taskKey]).toEqual([plain!.fingerprints, plain!.taskKey]);
    expect([masked, plain].map((one) => one!.rollouts[0]!.replies)).toEqual([1, 2]);
  },
);

describe("a column of true and false", () => {
  const exportOf = (column: string, filter?: string) => {
    const rows = [true, false, true].map((value, at) => ({
      prompt: `Question ${at}`,
      completion: value ? "Good" : "Bad",
      [column]: value,
    }));
    return exported(writeTable(tempFolder(), "jsonl", rows), { include: ["unscored"], filter });
  };

  test.each([
    ["label", "label:true", 2],
    ["is_correct", "is_correct:true", 2],
    ["is_correct", "is_correct=False", 1],
    ["is_correct", "-is_correct:false", 2],
    ["is_correct", "is_correct:true reply:/o+d/", 2],
    ["is_correct", "is_correct:true,false", 3],
  ])("named %s is filtered by %s", async (column, filter, rows) => {
    expect(await exportOf(column, filter)).toMatchObject({ rows });
  });

  test("says that any other word is searched as text", async () => {
    expect((await exportOf("is_correct", "-is_correct:no")).notes.join()).toContain(
      "is_correct:no was searched as text",
    );
  });

  test("is pointed out if it is KTO's, and bad replies are exported", async () => {
    expect((await exportOf("kto_tag")).notes.join()).toContain("In 1 of 3 rows, kto_tag is false.");
    expect((await exportOf("kto_tag", "kto_tag:true")).notes).toEqual([]);
  });
});
