import { existsSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ROOT } from "../../scripts/lib/project";
import { Catalogue } from "../../src/core/catalogue/catalogue";
import { discover } from "../../src/core/discovery";
import { logLinkOf } from "../../src/core/link/log-link";
import { attemptsIn } from "../../src/core/rollouts/attempts";
import type { OpenRun } from "../../src/core/rollouts/open-run";
import { stepMeans } from "../../src/core/rollouts/steps";
import { previewJob } from "../../src/core/services/prime/plan";
import { Sessions } from "../../src/worker/sessions";
import { episode, exported, openRun } from "../support/analysis";
import { toLines, writeEpisodes } from "../support/episodes";
import { tempFolder, write } from "../support/files";
import { jobContext } from "../support/seta";
import { addBatch, addChunk, addToStep, seal, stamped, v0Row, writeOldLayouts } from "../support/prime-rl";

const SAMPLES = join(ROOT, "..", "shared", "samples", "faults", "prime-rl");

const newRun = () => join(tempFolder(), "run");
const attemptsOf = (run: OpenRun) => [...attemptsIn(run.table)].map((attempt) => run.withMarks(attempt));
const idsOf = (run: OpenRun) => attemptsOf(run).map(({ id }) => id.replace("episode-", ""));
const meansOf = (run: OpenRun) => stepMeans(run.table).map(({ step, split, mean }) => [step, split, mean]);
const train = (id: number, step: number, score: number, more = {}) =>
  stamped(id, { work: ["train", step], score, ...more });

test.skipIf(!existsSync(SAMPLES)).each([
  ["finished", "verifiers", 0.5],
  ["rolled", "verifiers", 0.5],
  ["resumed", "prime-rl", 1],
  ["mixed", "prime-rl", 1],
])("the sample %s is one run of 8 episodes", async (name, source, meanReward) => {
  const { card, reader } = await openRun(join(SAMPLES, name));
  expect([card, reader.gaps()]).toMatchObject([{ source, count: 8, meanReward }, []]);
});

describe("a stream", () => {
  test("of a plain eval has no steps, counts failures, takes its names from the config, and exports", async () => {
    const folder = newRun();
    const work: ["eval", number] = ["eval", 0];
    seal(addChunk(folder, 0, [stamped(1, { work }), stamped(2, { work, score: 0, hasFailed: true })]));
    addBatch(folder, 0, { 1: undefined });
    const source = [{ name: "sums", env: { taskset: { id: "sums" } }, num_examples: 2, group_size: 2 }];
    write(
      join(folder, "configs/attempt_1/resolved/eval.json"),
      JSON.stringify({ model: "example/big", source }),
    );
    const run = await openRun(folder);
    expect(run.card).toMatchObject({
      source: "verifiers",
      steps: null,
      meanReward: 0.5,
      model: "example/big",
      environment: "sums",
    });
    expect(attemptsOf(run).map(({ fields, numbers }) => [fields.split, numbers])).toEqual(
      Array(2).fill([undefined, {}]),
    );
    expect(run.reader.gaps()).toMatchObject([{ message: expect.stringContaining("2 of the 4 rollouts") }]);
    expect((await exported(folder, {})).written).toHaveLength(1);
  });

  test("that was resumed counts each episode once, and not the failures that were run again", async () => {
    const folder = newRun();
    seal(addChunk(folder, 0, [stamped(1), stamped(2, { hasFailed: true })], "file.attempt_1"));
    addChunk(folder, 0, [stamped(1), stamped(3), stamped(4, { hasFailed: true })], "file.attempt_2");
    expect(idsOf(await openRun(folder))).toEqual(["1", "3", "4"]);
    addChunk(folder, 0, [stamped(1), stamped(5, { hasFailed: true })]);
    expect(idsOf(await openRun(folder))).toEqual(["3", "1", "5"]);
  });

  test("takes steps and advantages from its annotations, and finds its log", async () => {
    const folder = newRun();
    addChunk(folder, 0, [
      ...[
        train(1, 1, 1, { group: "a", task: "t", index: 0 }),
        train(2, 1, 0, { group: "b", task: "t", index: 0 }),
      ],
      ...[
        train(3, 1, 0, { hasFailed: true }),
        train(4, 1, 0.25),
        train(5, 2, 1, { env: "other" }),
        train(6, 2, 0),
      ],
      train(7, 3, 0.75),
    ]);
    addBatch(folder, 1, { 1: 0.5, 2: -0.5 });
    addBatch(folder, 2, { 4: 0.1, 5: 0.2 });
    const key = "train/agg/effective/agent/reward/mean";
    write(
      join(folder, "monitors/file/metrics.jsonl"),
      toLines([0.5, 0.625].map((mean, at) => ({ step: at + 1, [key]: mean }))),
    );
    const run = await openRun(folder);
    expect(
      attemptsOf(run).map(({ numbers, fields, flags, rollouts: [one] }) => [
        numbers.step,
        fields.group,
        numbers.advantage,
        one.score,
        flags.at(-1)?.name,
      ]),
    ).toEqual([
      [1, "1/1", 0.5, 1, undefined],
      [1, "1/2", -0.5, 0, undefined],
      [1, "1/3", undefined, null, "unbatched"],
      [2, "2/1", 0.1, 0.25, undefined],
      [2, "2/2", 0.2, 1, undefined],
      [2, "2/3", undefined, null, "unbatched"],
      [3, "3/1", undefined, 0.75, undefined],
    ]);
    expect(run.card.meanReward).toBeNull();
    expect((await logLinkOf(run.located, stepMeans(run.table))).logged).toEqual([0.5, null, null, null]);
  });

  test("says that a chunk is missing or damaged", async () => {
    const folder = newRun();
    addChunk(folder, 1, [stamped(1)]);
    expect((await openRun(folder)).reader.gaps()).toEqual([
      { message: expect.stringContaining("is missing 1 chunk"), isCutShort: true },
    ]);
    write(join(folder, "monitors/file/traces/stream/00000.jsonl.zst"), Buffer.from("28b52ffd0000", "hex"));
    expect((await openRun(folder)).reader.gaps()).toEqual([
      {
        message: expect.stringContaining("00000.jsonl.zst is a damaged or truncated zstd file"),
        isCutShort: true,
      },
    ]);
  });

  test("keeps answering a viewer whose chunk is compressed", async () => {
    const chunk = addChunk(newRun(), 0, [stamped(1), stamped(2), stamped(3)]);
    const sessions = new Sessions();
    const session = { session: 1, path: chunk };
    const replyOf = async (id: string) => {
      const { run, indexing } = await sessions.get(session);
      await indexing;
      return (await run.readAttempt(id)).rollouts[0].turns[1].text;
    };
    expect(await replyOf("episode-1")).toBe("reply 1");
    await new Promise(setImmediate);
    seal(chunk);
    expect(await replyOf("episode-2")).toBe("reply 2");
    expect(await sessions.refresh(session)).toBe(true);
    expect(await replyOf("episode-3")).toBe("reply 3");
    sessions.close(1);
  });
});

describe("step folders", () => {
  function writeSteps() {
    const folder = newRun();
    const late = train(3, 1, 0.5);
    const failed = train(4, 1, 0, { hasFailed: true });
    const batch = [train(1, 0, 1, { advantage: 0.25 }), train(2, 0, 0.5)];
    addToStep(folder, 1, "train/all/traces.jsonl", [...batch, late, failed]);
    addToStep(folder, 1, "train/effective/traces.jsonl", batch);
    addToStep(folder, 2, "train/all/traces.jsonl", [train(5, 2, 0), train(6, 2, 1)]);
    addToStep(folder, 2, "train/effective/traces.jsonl", [late, train(5, 2, 0)]);
    addToStep(folder, 2, "eval/all/traces.jsonl", [stamped(7, { env: "exam", score: 0.125 })]);
    return folder;
  }

  test("give the mean of each batch, which the console has, and keep the other episodes", async () => {
    const folder = writeSteps();
    const lines = [
      "Step 1 | 2.0s | Reward 0.7500",
      "Step 2 | 2.0s | Reward 0.2500",
      "Evaluated exam (Step 2) | Policy v2 | 3.0s | Reward 0.1250",
    ];
    write(
      join(folder, "logs/latest/orchestrator.log"),
      lines.map((line) => `12:00:00 SUCCESS ${line} | Turns 1.0\n`).join(""),
    );
    const run = await openRun(folder);
    expect(idsOf(run)).toEqual(["1", "2", "4", "3", "5", "6", "7"]);
    expect(meansOf(run)).toEqual([
      [1, "train", 0.75],
      [2, "train", 0.25],
      [2, "validation", 0.125],
    ]);
    expect(attemptsOf(run)[5].rollouts).toMatchObject([{ score: null, uncountedScore: 1 }]);
    expect(attemptsOf(run)[0].numbers).toEqual({ step: 1, advantage: 0.25 });
    expect(run.reader.overview().rewards?.metrics).toEqual({ correct: 0.5 });
    expect(await logLinkOf(run.located, stepMeans(run.table))).toMatchObject({
      logged: [0.75, 0.25, 0.125],
    });
  });

  test("open by step, and by any folder or file that is named", async () => {
    const folder = writeSteps();
    const first = await openRun(`${folder}@1`);
    expect([first.located.records.length, meansOf(first)]).toEqual([2, [[1, "train", 0.75]]]);
    expect(meansOf(await openRun(join(folder, "rollouts/step_1/train/all")))).toEqual([[1, "train", 0.5]]);
    expect(idsOf(await openRun(join(folder, "rollouts/step_2/eval/all/traces.jsonl")))).toEqual(["7"]);
    expect(idsOf(await openRun(join(folder, "rollouts")))).toHaveLength(7);
  });

  test("of bare traces have their environments, groups and per-token advantages", async () => {
    const folder = newRun();
    const trace = (id: number, more: object) => {
      const [own] = episode(id, { task: "t", index: 0 }).traces;
      return {
        ...own,
        nodes: own.nodes.map((node) => ({ ...node, advantages: node.sampled ? [0, 0.25, 0.75] : null })),
        ...more,
      };
    };
    addToStep(folder, 1, "train_rollouts.jsonl", [
      trace(1, { env_name: "a", group_id: "x" }),
      trace(2, { env_name: "a", group_id: "y" }),
    ]);
    addToStep(folder, 1, "eval_rollouts_exam.jsonl", [episode(3).traces[0]]);
    expect(
      attemptsOf(await openRun(folder)).map(({ fields, numbers }) => [
        fields.env,
        fields.group,
        numbers.advantage,
      ]),
    ).toEqual([
      ["a", "1/1", 0.5],
      ["a", "1/2", 0.5],
      ["exam", "val/1/1", undefined],
    ]);
  });

  test("of another trainer are not claimed", async () => {
    const folder = newRun();
    addToStep(folder, 1, "train_rollouts.jsonl", [{ text: "hello" }]);
    await expect(openRun(folder)).rejects.toThrow("contains no runs");
  });

  test("take the marks that were made when each file was a run of its own", async () => {
    const folder = newRun();
    writeOldLayouts(folder);
    const marks = (place: string, ...entries: [run: string, attempt: string][]) =>
      write(
        join(folder, place, "rollscope-marks.jsonl"),
        toLines(
          entries.map(([run, attempt]) => ({
            version: 1,
            run,
            attempt,
            rollout: "agent",
            verdict: "drop",
            note: "",
          })),
        ),
      );
    const file = "train_rollouts.jsonl";
    marks("..", ["run-1", "episode-32"], [file, "3197032947f73ebf"], [file, "trace-21"]);
    marks("rollouts/step_0", [file, "563a945f5b9223b0"]);
    marks("rollouts/step_3/train/all", ["run-1", "episode-30"], ["run-1", "episode-31"]);
    const run = await openRun(folder);
    expect(attemptsOf(run).flatMap(({ id, marks: own }) => (own ? [] : id))).toEqual([
      "9252d8407e447ad1",
      "trace-20",
    ]);
    expect([run.marks?.doubtful, run.marks?.absent]).toEqual([[], 0]);
    expect((await exported(folder, {})).written.map(({ attempt }) => attempt).sort()).toEqual([
      "9252d8407e447ad1",
      "trace-20",
    ]);
  });
});

test("a v0 eval with a state column called step has no steps", async () => {
  const run = await openRun(
    writeEpisodes([v0Row(0, 1, "a", { step: 3 }), v0Row(1, 0, "b", { step: 5 })], "results.jsonl"),
  );
  expect(run.card).toMatchObject({ source: "verifiers", steps: null });
});

test("the table of agents is of the training episodes alone", async () => {
  const folder = newRun();
  const judged = (own: ReturnType<typeof stamped>) => ({
    ...own,
    traces: [...own.traces, { ...own.traces[0], agent: { name: "judge", trainable: false } }],
  });
  addChunk(folder, 0, [train(1, 1, 1), stamped(2, { work: ["eval", 1], score: 0 })].map(judged));
  const agents = (await openRun(folder)).reader
    .overview()
    .rewards?.breakdown.find(({ title }) => title === "Agents");
  expect(agents?.blocks).toMatchObject([
    {
      rows: [
        ["agent", "yes", "example/tiny", "1", "1"],
        ["judge", "no", "", "1", "1"],
      ],
    },
  ]);
});

test("the catalogue has one run as chunks and steps come, and takes no index for a log", async () => {
  const root = tempFolder();
  const stream = join(root, "stream");
  const steps = join(root, "steps");
  const chunk = addChunk(stream, 0, [train(1, 1, 1)]);
  for (const step of [1, 2, 3]) addBatch(stream, step, { [step]: 0.5 });
  const index = [1, 2, 3].map((line) => ({
    line,
    offset: 0,
    kind: "train",
    step: line,
    reward: 0.5,
    advantage: 0.1,
    turns: 2,
  }));
  write(join(stream, "monitors/file/traces/stream.index.jsonl"), toLines(index));
  addToStep(steps, 1, "train/all/traces.jsonl", [train(1, 1, 1)]);
  const roots = [{ root, exclude: [] }];
  const catalogue = new Catalogue({
    onChange: () => undefined,
    onError: (error) => expect.unreachable(String(error)),
  });
  await catalogue.refresh(roots);
  const found = ({ runs, training } = catalogue.contents) => [
    ...runs
      .map(
        ({ path, records }) =>
          `${relative(root, path)}: ${records.map(({ file }) => file.split(/[\\/]/).at(-1)).join(" ")}`,
      )
      .sort(),
    ...training.flatMap(({ files }) => files),
  ];
  const polled = () =>
    expect.poll(async () => (await catalogue.poll(Infinity), found()), { timeout: 15_000, interval: 10 });
  expect(found()).toEqual(["steps: traces.jsonl", "stream: orch.index.jsonl 00000.jsonl"]);
  seal(chunk);
  addChunk(stream, 1, [train(2, 2, 1)]);
  addToStep(steps, 2, "train_rollouts.jsonl", [train(2, 2, 1)]);
  const later = [
    "steps: traces.jsonl train_rollouts.jsonl",
    "stream: orch.index.jsonl 00000.jsonl.zst 00001.jsonl",
  ];
  await polled().toEqual(later);
  expect(found(await discover(roots))).toEqual(later);
  rmSync(steps, { recursive: true });
  await polled().toEqual(later.slice(1));
});

test("a step that is written as text, and a split in capitals, are read", async () => {
  const line = { ...stamped(1), run: { work: { type: "TRAIN", step: "3" } } };
  expect(meansOf(await openRun(writeEpisodes([line])))).toEqual([[3, "train", 1]]);
});

test("a push's preview names the file of each secret, if an evaluation spans several", async () => {
  vi.stubEnv("HOME", tempFolder());
  onTestFinished(() => void vi.unstubAllEnvs());
  const run = newRun();
  const messages = [{ role: "assistant", content: "PGPASSWORD=hunter22 psql" }];
  addChunk(run, 0, [stamped(1), stamped(2)]);
  addChunk(run, 1, [stamped(3, { messages })]);
  const [{ secrets }] = await previewJob({ run, cwd: run }, jobContext());
  expect(secrets).toEqual([expect.stringMatching(/on line \S*00001\.jsonl:1\b/)]);
});
