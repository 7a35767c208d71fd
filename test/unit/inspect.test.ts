import { readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { countRollouts } from "../../src/core/analysis/count";
import { serveAnalysis } from "../../src/core/analysis/pages";
import { caveatsOf, unsearchedIn } from "../../src/core/query/caveats";
import { parseQuery } from "../../src/core/query/query";
import { searchRun } from "../../src/core/query/search";
import { OpenRun } from "../../src/core/rollouts/open-run";
import { allAttempts, matchTasks } from "../../src/core/rollouts/task-identity";
import { discoverRuns, locateRun } from "../../src/core/sources/locate";
import { JsonStream } from "../../src/lib/formats/json-stream";
import { Sessions } from "../../src/worker/sessions";
import { attemptsOf, exported, openRun, signal } from "../support/analysis";
import { tempFolder, write } from "../support/files";
import {
  evalMembers,
  inspectHeader,
  inspectSample,
  memberName,
  MODEL,
  scorerResult,
  summaryOf,
  writeLog,
} from "../support/inspect";
import { pack, type Packed, writeZip } from "../support/zip";

const pathOf = (name = "log.eval") => join(tempFolder(), name);
const open = async (header: object, samples: object[], name?: string) =>
  openRun(await writeLog(pathOf(name), header, samples));
const scoresOf = (run: OpenRun) => attemptsOf(run).map(({ rollouts }) => rollouts[0]!.score);
const gapsOf = (run: OpenRun) => run.reader.gaps().map(({ message }) => message);
const rewardsOf = (run: OpenRun) => run.reader.overview().rewards!;
const sums = (...values: unknown[]) =>
  values.map((value, at) => inspectSample(at + 1, `Sum ${at + 1}?`, `reply ${at + 1}`, value));

async function found(run: OpenRun, query: string) {
  const tasks: string[] = [];
  for await (const { attempt } of searchRun(run, parseQuery(query), signal)) tasks.push(attempt.task);
  return tasks;
}

/** A member that claims so much that the log is listed from its summaries. */
async function writeLarge(samples: any[], changes: Record<string, string | Packed> = {}) {
  const padded = inspectSample("padding", "Pad.", "padded", null);
  const all = { ...changes, [memberName(padded)]: { ...(await pack("{}")), plainBytes: 50_000_000 } };
  const members = evalMembers(inspectHeader(), [...samples, padded]);
  return writeZip(
    pathOf(),
    members.map(([name, text]) => [name, all[name] ?? text]),
  );
}

describe("scores", () => {
  test("values follow Inspect's rule, and what is no number has no score", async () => {
    const values = ["C", "P", "I", "N", "Yes", "FALSE", true, "0.25", 3, null, "refused"];
    const header = inspectHeader({}, { results: { scores: [scorerResult("match", 6.75 / 10)] } });
    const run = await open(header, sums(...values));
    expect(scoresOf(run)).toEqual([1, 0.5, 0, 0, 1, 0, 1, 0.25, 3, null, null]);
    expect(await found(run, "match_text:refused")).toEqual(["11"]);
    expect(rewardsOf(run).audit!.status).toBe("matches");
    expect(rewardsOf(run).headlines![0]!.rule).toContain("counts 1 non-numeric value as 0");
  });

  test("the headline's scorer is the score, and no other stands in for it", async () => {
    const graded = {
      value: { style: 0.5, correct: "C" },
      answer: "four",
      explanation: "The grader was persuaded.",
    };
    const samples = [
      inspectSample(1, "One?", "a", null, { scores: { match: { value: "I" }, rubric: graded } }),
      inspectSample(2, "Two?", "b", null, { scores: { match: { value: "C" } } }),
    ];
    const scores = [scorerResult("match", 0.5), scorerResult("correct", 1, { scorer: "rubric" })];
    const headline = { scorer: "rubric", score: "correct", metric: "accuracy" };
    const run = await open(inspectHeader({}, { results: { scores, headline } }), samples);
    expect(scoresOf(run)).toEqual([1, null]);
    expect(attemptsOf(run)[0]!.rollouts[0]!.parts).toEqual({
      match: 0,
      "rubric.style": 0.5,
      "rubric.correct": 1,
    });
    expect(rewardsOf(run).headlines).toMatchObject([
      { name: "accuracy (rubric.correct)", recomputed: 1, rule: null },
      { name: "accuracy (match)", recomputed: 0.5 },
    ]);
    for (const query of ["judge:persuaded", '"was persuaded"', "judge:four", "rubric.style=0.5", "match=0"])
      expect(await found(run, query), query).toEqual(["1"]);
    expect(await found(run, "reply:persuaded")).toEqual([]);
  });

  const epochs = [
    [1, 0, 0],
    [1, 1, 0],
    [0, 0, 0],
    [1, 1, 1],
  ].flatMap((scores, task) =>
    scores.map((score, at) => inspectSample(task + 1, `Q${task}`, "a", score, { epoch: at + 1 })),
  );
  const reduced = (reducer: string, value: number, samples = epochs) =>
    open(inspectHeader({}, { results: { scores: [scorerResult("match", value, { reducer })] } }), samples);

  test.each([
    ["mean", 0.5],
    ["median", 0.5],
    ["mode", 0.5],
    ["max", 0.75],
    ["at_least_3", 0.25],
    ["pass_at_2", (2 / 3 + 1 + 0 + 1) / 4],
    ["pass_k_2", (0 + 1 / 3 + 0 + 1) / 4],
  ])("epochs are combined by %s", async (reducer, value) => {
    const { headlines, audit, all } = rewardsOf(await reduced(reducer, value));
    expect([audit!.status, all.mean]).toEqual(["matches", 0.5]);
    expect(headlines![0]!.rule === null).toBe(reducer === "mean");
  });

  test("a wrong figure is a finding, and one that cannot be repeated is not", async () => {
    const codesOf = (run: OpenRun) => run.reader.overview().findings.map(({ code }) => code);
    expect(codesOf(await reduced("max", 0.5))).toEqual(["headline-mismatch"]);
    const unknown = [await reduced("my_vote", 0.9), await reduced("at_least_1", 1, sums(0.6))];
    const scorers = [{ name: "match", metrics: [{ name: "accuracy" }] }];
    unknown.push(
      await open(inspectHeader({ scorers }, { results: { scores: [scorerResult("match", 0.3)] } }), sums(1)),
    );
    for (const run of unknown)
      expect([codesOf(run), rewardsOf(run).audit!.status]).toEqual([[], "unknown-rule"]);
  });

  test("a log of the first version has one score", async () => {
    const results = { scorer: { name: "match" }, metrics: { accuracy: { value: 1 } } };
    const sample = inspectSample(1, "Q", "a", null, { scores: undefined, score: { value: "C" } });
    const run = await open(inspectHeader({}, { version: 1, results }), [sample], "old.json");
    expect([scoresOf(run), rewardsOf(run).audit!.status]).toEqual([[1], "matches"]);
  });
});

describe.each(["log.eval", "log.json"])("samples in %s", (name) => {
  test("errors, limits and metadata", async () => {
    const metadata = { level: 3, topic: "algebra", nested: { kind: "proof" }, hf_token: "hf_abc", score: 7 };
    const samples = [
      inspectSample(1, "Q1", "a", null, {
        scores: null,
        error: { message: "Sandbox died", traceback: "at line 3" },
      }),
      inspectSample(2, "Q2", "a", "I", { limit: { type: "message", limit: 20 } }),
      inspectSample(3, "Q3", "a", "C", { metadata }),
    ];
    const run = await open(inspectHeader(), samples, name);
    expect(scoresOf(run)).toEqual([null, 0, 1]);
    expect(await found(run, "flag:failed")).toEqual(["1"]);
    expect(await found(run, "flag:truncated limit:message")).toEqual(["2"]);
    expect(
      await found(run, "level=3 topic:algebra nested_kind:proof data_score=7 tokens=30 turns=1"),
    ).toEqual(["3"]);
    expect(JSON.stringify(attemptsOf(run))).not.toContain("hf_abc");
    expect(JSON.stringify(await run.readAttempt("1_epoch_1"))).toContain("at line 3");
  });

  test("turns have their attachments, images, reasoning and tool errors, and events do not match", async () => {
    const call = { id: "c1", function: "bash", arguments: { cmd: "attachment://cmd" } };
    const messages = [
      { role: "user", content: "Example?", source: "input" },
      { role: "assistant", content: "Example answer", source: "input" },
      {
        role: "user",
        content: [
          { type: "text", text: "tc://question" },
          { type: "image", image: "attachment://image" },
        ],
      },
      {
        role: "assistant",
        content: [{ type: "reasoning", reasoning: "ENCRYPTED", summary: "Look first", redacted: true }],
        tool_calls: [call],
      },
      { role: "tool", content: "", tool_call_id: "c1", error: { type: "timeout", message: "Timed out" } },
      { role: "assistant", content: "Done" },
    ];
    const attachments = {
      cmd: "ls -l",
      question: "What is shown?",
      image: "data:image/png;base64,AA==",
      tool: "Runs it",
      spare: "only attached",
    };
    const events = [
      { event: "model", model: "acme/grader", tools: [{ name: "grade" }], input: "only in an event" },
      {
        event: "model",
        model: MODEL,
        tools: [{ name: "bash", description: "attachment://tool", parameters: {} }],
      },
    ];
    const events_data = { messages: [{ role: "user", content: "only pooled" }] };
    const run = await open(
      inspectHeader(),
      [inspectSample(1, "Q", "", 1, { messages, attachments, events, events_data })],
      name,
    );
    const [{ turns, tools }] = (await run.readAttempt("1_epoch_1")).rollouts;
    expect(turns).toMatchObject([
      { origin: "prefix" },
      { origin: "prefix", role: "assistant" },
      { text: "What is shown?", images: [attachments.image] },
      {
        origin: "model",
        reasoning: "Look first",
        toolCalls: [{ name: "bash", arguments: '{"cmd":"ls -l"}' }],
      },
      { origin: "environment", text: "Error: Timed out", answers: 0, flags: [{ name: "error" }] },
      { text: "Done", reply: 2 },
    ]);
    expect(tools).toEqual([{ name: "bash", description: "Runs it", parameters: {} }]);
    expect(await found(run, 'command:"ls -l" prompt:"is shown"')).toEqual(["1"]);
    expect(await found(run, "only OR ENCRYPTED")).toEqual([]);
    expect(await run.reader.readRecord("1_epoch_1", "rollouts")).toContain("only in an event");
  });

  test("a bad sample costs only itself, and no key of the header is exported", async () => {
    const samples = sums(1, 1, 1);
    samples[1].scores = "broken";
    const file = await writeLog(
      pathOf(name),
      inspectHeader({ model_args: { api_key: "plain-words" } }),
      samples,
    );
    const run = await openRun(file);
    expect(attemptsOf(run).map(({ task }) => task)).toEqual(["1", "3"]);
    expect(gapsOf(run)).toEqual([expect.stringContaining("skipped 1 sample")]);
    expect(
      JSON.stringify([run.reader.overview(), await run.reader.readReports(), (await exported(file)).written]),
    ).not.toContain("plain-words");
  });
});

test("a log that is named with its section still has its header", async () => {
  const header = inspectHeader({ task: "sums" });
  const run = await openRun(`${await writeLog(pathOf(), header, sums(1, 0))}@sums`);
  expect([scoresOf(run), run.card.model, gapsOf(run)]).toEqual([[1, 0], MODEL, []]);
});

test("a key in a sample's metadata is no field", async () => {
  const metadata = { level: "easy", sandbox: { access_key: "tulip-garden" }, token: "q7Zk2Lw9Xv4Rt8Bn5Mc3" };
  const file = await writeLog(pathOf(), inspectHeader(), [inspectSample(1, "Sum?", "2", 1, { metadata })]);
  const { fields } = attemptsOf(await openRun(file))[0]!;
  expect(fields.level).toBe("easy");
  expect(JSON.stringify(fields)).not.toMatch(/tulip-garden|q7Zk2/);
});

describe("zips", () => {
  test("a running log is read from its journal, and is not shown as the whole", async () => {
    const header = inspectHeader(
      { dataset: { sample_ids: [1, 2, 3] }, config: { epochs: 2 } },
      { status: "started" },
    );
    const run = await open(header, sums("C", "I"));
    expect(scoresOf(run)).toEqual([1, 0]);
    expect(gapsOf(run)).toEqual([
      expect.stringContaining("still running, or was killed (6 rollouts planned)"),
    ]);
  });

  test("of a sample that was logged twice the last counts, in summaries too", async () => {
    const samples = [...sums("I", "C"), inspectSample(1, "Sum 1?", "again", "C")];
    for (const file of [await writeLog(pathOf(), inspectHeader(), samples), await writeLarge(samples)]) {
      const run = await openRun(file);
      expect(scoresOf(run).slice(0, 2)).toEqual([1, 1]);
      expect(await found(run, "reply:again")).toEqual(["1"]);
    }
  });

  test("a large log is listed without its members, and a bad one costs only its text", async () => {
    const samples = sums("C", "I", "C");
    const garbled = { ...(await pack("x")), stored: Buffer.from("not deflate") };
    const run = await openRun(
      await writeLarge(samples, {
        [memberName(samples[0])]: garbled,
        [memberName(samples[1])]: '{"id": nope}',
      }),
    );
    expect([scoresOf(run), gapsOf(run)]).toEqual([[1, 0, 1, null], []]);
    expect(await found(run, "reply:reply")).toEqual(["3"]);
    expect(gapsOf(run)).toEqual([expect.stringMatching(/text of 3 rollouts.*log.eval:1 is damaged/)]);
  });

  test("a chunked sample beside a usual one keeps its score", async () => {
    const members = evalMembers(inspectHeader(), sums("C", "I"));
    members[1] = ["samples/1_epoch_1/sample.json", "{}"];
    const run = await openRun(await writeZip(pathOf(), members));
    expect(scoresOf(run)).toEqual([1, 0]);
    expect((await run.readAttempt("1_epoch_1")).rollouts[0]!.absence).toContain("no entry in the archive");
  });

  test("samples that the summaries lack are read in full", async () => {
    const samples = sums("C", "I", "C");
    const summaries = `[${JSON.stringify(summaryOf(samples[0]))}, {"id": 2, "ep`;
    expect(scoresOf(await openRun(await writeLarge(samples, { "summaries.json": summaries })))).toEqual([
      1, 0, 1,
    ]);
  });

  test.each([
    [{ plainBytes: 1e9 }, "decompresses to more than 500 times its size"],
    [{ plainBytes: 10 }, "is damaged"],
    [{ checksum: 1 }, "is damaged"],
  ])("a member that states %o is refused", async (stated, reason) => {
    const bomb = { ...(await pack(JSON.stringify(sums(1)[0]))), ...stated };
    const run = await openRun(
      await writeZip(pathOf(), [...evalMembers(inspectHeader(), sums(1)), ["samples/2_epoch_1.json", bomb]]),
    );
    expect(scoresOf(run)).toEqual([1]);
    expect(run.reader.overview().findings).toMatchObject([{ message: expect.stringContaining(reason) }]);
  });

  test("a zip that is cut anywhere gives its whole samples, and is never taken for the whole run", async () => {
    const file = await writeLog(pathOf(), inspectHeader(), sums(1, 0, 1), { zip64: true });
    const whole = readFileSync(file);
    const counts = new Set<number>();
    for (let length = 60; length < whole.length; length += 97) {
      writeFileSync(file, whole.subarray(0, length));
      const run = await openRun(file);
      expect(run.reader.gaps()).toMatchObject([{ isCutShort: true }]);
      counts.add(run.table.size);
    }
    expect([...counts]).toEqual([0, 1, 2, 3]);
  });

  test("a log that is rewritten while it is open is not passed off as the old one", async () => {
    const file = await writeLog(pathOf(), inspectHeader(), sums(1, 0));
    const run = await openRun(file);
    await writeLog(file, inspectHeader(), sums(0, 1, 1).reverse());
    await expect(run.readAttempt("1_epoch_1")).rejects.toThrow("has changed since it was opened");
  });
});

test("counters pair by input, across a shuffle and between full and thinned inputs", async () => {
  const inputs = [
    `😀${"long ".repeat(2000)}`,
    [
      {
        role: "user",
        content: [
          { type: "text", text: "What is this?" },
          { type: "image", image: "data:image/png;base64,AA==" },
        ],
      },
    ],
    "short",
  ];
  const samplesOf = (order: number[]) =>
    order.map((one, at) => inspectSample(at + 1, "", "a", 1, { input: inputs[one] }));
  const runs = [
    await open(inspectHeader(), samplesOf([0, 1, 2]), "log.json"),
    await openRun(await writeLarge(samplesOf([2, 0, 1]))),
  ];
  const [first, second] = matchTasks(runs.map(allAttempts)).numbers;
  expect([...second!].slice(0, 3)).toEqual([first![2], first![0], first![1]]);
  expect(new Set(first).size).toBe(3);
});

const withImage = (data: string) => [
  {
    role: "user",
    content: [
      { type: "text", text: "What is this?" },
      { type: "image", image: data },
    ],
  },
];

describe.each([
  [
    "questions after one long document",
    (one: number) => ({ input: `${"long ".repeat(2000)}Question ${one}` }),
  ],
  [
    "one question about several images",
    (one: number) => ({
      input: withImage(`attachment://${one}`),
      attachments: { [one]: `data:image/png;base64,A${one}==` },
    }),
  ],
])("%s", (_, inputOf) => {
  const samplesOf = (order: number[]) =>
    order.map((one, at) => inspectSample(at + 1, "", "a", 1, inputOf(one)));

  test.each([
    ["small", (order: number[]) => open(inspectHeader(), samplesOf(order))],
    ["large", async (order: number[]) => openRun(await writeLarge(samplesOf(order)))],
  ])("are different tasks in a %s log", async (_, openOf) => {
    const runs = [await openRun(await writeLarge(samplesOf([0, 1, 2]))), await openOf([2, 7, 0])];
    const [first, second] = matchTasks(runs.map(allAttempts)).numbers;
    expect([...second!].slice(0, 3).map((task) => first!.indexOf(task))).toEqual([2, -1, 0]);
  });
});

describe("a reply that hit the token limit in a large log", () => {
  const openLog = async () => {
    const samples = sums("C", "C", "C");
    samples[0].output.choices[0].stop_reason = "max_tokens";
    samples[2].limit = { type: "message", limit: 5 };
    return openRun(await writeLarge(samples));
  };

  test("is found by its flag, and not left out of a count", async () => {
    const run = await openLog();
    expect(await found(run, "flag:truncated")).toEqual(["1", "3"]);
    expect(await found(run, "-flag:truncated score=1")).toEqual(["2"]);
    expect(caveatsOf([run], parseQuery("flag:truncated"))).toEqual([]);
    expect(countRollouts([run], "flag").map(({ key, rollouts }) => [key, rollouts])).toContainEqual([
      "truncated",
      2,
    ]);
    expect(await found(run, "turns=1")).toEqual(["1", "2", "3"]);
  });

  test("is flagged in a viewer once the samples are read, which it lists without", async () => {
    const session = { session: 1, path: (await openLog()).located.path };
    const sessions = new Sessions();
    const shown = async () => {
      const { run, pages, indexing } = await sessions.get(session);
      await indexing;
      const { isFromSummaries } = await pages.getOverview(null);
      return [isFromSummaries, await found(run, "flag:truncated"), attemptsOf(run).map(({ id }) => id)];
    };
    const ids = ["1_epoch_1", "2_epoch_1", "3_epoch_1", "padding_epoch_1"];
    expect(await shown()).toEqual([true, ["3"], ids]);
    expect(await sessions.refresh(session)).toBe(true);
    expect(await shown()).toEqual([false, ["1", "3"], ids]);
    expect(await sessions.refresh(session)).toBe(false);
  });

  test("is in a viewer's What changed, even if that was asked for before the samples were read", async () => {
    const samples = sums(...Array.from({ length: 40 }, () => "C"));
    for (const sample of samples.slice(0, 15)) sample.output.choices[0].stop_reason = "max_tokens";
    const session = { session: 1, path: await writeLarge(samples) };
    const sessions = new Sessions();
    const ask = async () =>
      sessions.explainPages(session).getExplanation({ kind: "query", filter: "flag:truncated" });
    await ask();
    await sessions.refresh(session);
    await expect.poll(async () => (await ask()).status).not.toBe("running");
    expect(await ask()).toMatchObject({ result: { explanation: { after: { rollouts: 15 } } } });
  });

  test("stays flagged in a viewer when a running log becomes large", async () => {
    const samples = sums("C", "C");
    samples[0].output.choices[0].stop_reason = "max_tokens";
    const session = { session: 1, path: await writeLog(pathOf(), inspectHeader(), samples) };
    const sessions = new Sessions();
    await (
      await sessions.get(session)
    ).indexing;
    writeFileSync(session.path, readFileSync(await writeLarge(samples)));
    expect(await sessions.refresh(session)).toBe(true);
    expect(await found((await sessions.get(session)).run, "flag:truncated")).toEqual(["1"]);
  });

  test("keeps a mark that was made before the samples were read", async () => {
    const { located } = await openLog();
    const listed = await OpenRun.list(await locateRun(located.path), signal);
    await listed.setMark("1_epoch_1", listed.attemptAt(0).rollouts[0].id, { verdict: "drop", note: "" }, []);
    expect(await found(await openRun(located.path), "mark:drop")).toEqual(["1"]);
  });

  test("is left out of training rows, and flagged in a table", async () => {
    const { path } = (await openLog()).located;
    const { written, leftOut } = await exported(path);
    expect([written.map(({ task }) => task), leftOut.truncated]).toEqual([["2"], 2]);
    const table = await exported(path, { as: "table" });
    expect(table.written.slice(0, 3).map(({ flags }) => flags)).toEqual(["truncated", "", "truncated"]);
  });
});

test("a search for text is told that events are not searched", async () => {
  const run = await open(inspectHeader(), sums("C"));
  expect(unsearchedIn([run], parseQuery("answers.txt"))).toMatchObject([
    { message: expect.stringContaining("events were not searched") },
  ]);
  expect(unsearchedIn([run], parseQuery("score<1"))).toEqual([]);
});

test("a folder lists logs by content, and only the latest try of an eval set's task", async () => {
  const folder = tempFolder();
  const named = (minute: number, id: string) =>
    join(folder, `2026-03-01T10-0${minute}-00+00-00_sums_${id.repeat(22)}.eval`);
  const failed = inspectHeader({}, { status: "error" });
  await writeLog(named(1, "a"), failed, sums(1));
  await writeLog(named(2, "a"), inspectHeader(), sums(1, 0));
  await writeLog(named(3, "b"), failed, sums(1));
  const log = { ...inspectHeader(), samples: sums(1) };
  writeFileSync(join(folder, "packed.json.gz"), gzipSync(`\uFEFF${JSON.stringify(log)}`));
  await writeZip(join(folder, "repacked.eval"), evalMembers(inspectHeader(), sums(1)).reverse());
  write(join(folder, "logs.json"), JSON.stringify({ "a.eval": inspectHeader() }));
  write(
    join(folder, "config.json"),
    JSON.stringify({ version: 2, status: "on", eval: { task: "a", dataset: "b" } }),
  );
  write(join(folder, "scores.eval"), "map all 0.31\n");
  await writeZip(join(folder, "other.eval"), [["header.json", "{}"]]);
  const names = (await discoverRuns(folder)).map(({ path }) => basename(path));
  expect(names.sort()).toEqual([
    basename(named(2, "a")),
    basename(named(3, "b")),
    "packed.json.gz",
    "repacked.eval",
  ]);
  expect(scoresOf(await openRun(join(folder, "packed.json.gz")))).toEqual([1]);
  expect(gapsOf(await openRun(named(1, "a")))).toEqual([
    expect.stringContaining(`was retried as ${basename(named(2, "a"))}`),
  ]);
});

test("a pointer in place of a log is refused with its fix", async () => {
  const file = pathOf();
  write(file, "version https://git-lfs.github.com/spec/v1\n");
  await expect(openRun(file)).rejects.toThrow("git lfs pull");
});

test("a log whose keys were reordered opens when it is named", async () => {
  const samples = [inspectSample(1, "long ".repeat(2000), "reply", "C")].map((sample) =>
    Object.fromEntries(Object.entries(sample).reverse()),
  );
  const file = pathOf("reversed.json");
  write(file, JSON.stringify({ samples, ...inspectHeader() }));
  const run = await openRun(file);
  expect([run.card.source, scoresOf(run), gapsOf(run)]).toEqual(["inspect", [1], []]);
  expect(await found(run, "reply:reply")).toEqual(["1"]);
});

test("a comparison warns of its own runs' gaps, and of no other's", async () => {
  const paths: string[] = [];
  for (const status of ["success", "cancelled", "error"])
    paths.push(await writeLog(pathOf(), inspectHeader({ eval_id: status }, { status }), sums(1, 0)));
  const { pages } = serveAnalysis(paths, signal);
  const { notes } = await pages.compare({ paths: paths.slice(0, 2) });
  expect(notes.filter((note) => note.includes("not the whole run"))).toEqual([
    expect.stringContaining("it was cancelled"),
  ]);
});

test("a JSON stream gives the same items wherever its chunks end", async () => {
  const items = [{ text: 'a"}\\', list: [1, {}] }, "\\\\", -1.5e3, null, [], "é"];
  const bytes = Buffer.from(JSON.stringify({ skipped: items, items }, null, 1));
  for (const size of [1, 2, 3, 1000]) {
    async function* chunks() {
      for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
    }
    const stream = new JsonStream(chunks());
    const read: unknown[] = [];
    for await (const key of stream.keys())
      if (key !== "items") await stream.skip();
      else
        for await (const { offset, length, bytes: own } of stream.items()) {
          expect(own).toEqual(bytes.subarray(offset, offset + length));
          read.push(JSON.parse(String(own)));
        }
    expect(read).toEqual(items);
  }
});

describe("built-in metrics", () => {
  test("a grouped metric's headline is its figure for all samples", async () => {
    const params = { metric: { type: "metric", name: "accuracy", params: {} }, group_key: "topic" };
    const metrics = { easy: { value: 1, params }, hard: { value: 0, params }, all: { value: 0.25, params } };
    const header = inspectHeader({}, { results: { scores: [{ name: "match", scorer: "match", metrics }] } });
    expect(rewardsOf(await open(header, sums("C", "I", "I", "I"))).headlines).toEqual([
      { name: "accuracy of all", stated: 0.25, recomputed: 0.25, rule: null },
    ]);
  });

  test.each([
    [0.5, "matches"],
    [1, "matches"],
    [0.75, "differs"],
  ])("a key that is null counts as 0 or not at all: %s %s", async (stated, status) => {
    const scores = [scorerResult("style", stated, { scorer: "match" })];
    const run = await open(inspectHeader({}, { results: { scores } }), sums({ style: 1 }, { style: null }));
    expect([scoresOf(run), rewardsOf(run).audit!.status]).toEqual([[1, null], status]);
  });
});
