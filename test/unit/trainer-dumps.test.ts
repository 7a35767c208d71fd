import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT } from "../../scripts/lib/project";
import { discover } from "../../src/core/discovery";
import { attemptsIn } from "../../src/core/rollouts/attempts";
import { stepMeans } from "../../src/core/rollouts/steps";
import { SOURCES } from "../../src/core/sources/list";
import { discoverRuns } from "../../src/core/sources/locate";
import { sourcesAt } from "../../src/core/training/sources";
import { openRun, v0Row } from "../support/analysis";
import { wandbFile, wandbRecord } from "../support/binary-logs";
import { tempFolder, write } from "../support/files";
import { appendLines, chatMl, inventBatch, type SourceWriter } from "../support/sources/invented";
import { swiftLine } from "../support/sources/ms-swift";
import { completionRows, writeCompletions } from "../support/sources/trl";
import { WANDB_RUN, writeTable } from "../support/sources/wandb-table";

/** What is particular to each trainer. `source-contract.test.ts` has what they share. */

async function read(path: string) {
  const run = await openRun(path);
  const { facts } = run.reader.overview();
  const attempts = [...attemptsIn(run.table)];
  return {
    run,
    attempts,
    scores: attempts.map(({ rollouts }) => rollouts[0]!.score),
    steps: stepMeans(run.table).map(({ step, split, rollouts }) => `${step} ${split} ${rollouts}`),
    note: JSON.stringify(facts),
  };
}

const rowsAt = (step: number, batch = step) =>
  completionRows(inventBatch(batch, "train")).map((row) => ({ ...row, step }));
const writeSwift = (lines: unknown[], folder = tempFolder()) =>
  join(appendLines(join(folder, "completions.jsonl"), lines), "..");

describe("verl", () => {
  const lineAt = (step: number, system = "A") => ({
    input: `system\n${system}\nuser\nAdd.\nassistant\n`,
    output: "4",
    score: 1,
    step,
    reward: 1,
  });

  test.each([
    ["dump", [1], "train"],
    ["dump", [1, 2], "train"],
    ["dump", [5], "validation"],
    ["dump", [0, 1], "validation"],
    ["dump", [3, 6], "validation"],
    ["rollouts", [3, 6], "train"],
    ["eval_rollouts", [3, 6], "validation"],
    ["Val-data", [1, 2], "validation"],
  ])("takes %s with the steps %j for %s", async (name, steps, split) => {
    const folder = join(tempFolder(), name);
    for (const step of steps) appendLines(join(folder, `${step}.jsonl`), [lineAt(step)]);
    expect((await read(folder)).steps).toEqual(steps.map((step) => `${step} ${split} 1`));
  });

  const dump = (name: string, steps: number[], signs: string, folder = join(tempFolder(), name)) => {
    for (const step of steps)
      appendLines(join(folder, `${step}.jsonl`), [
        {
          ...lineAt(step, signs.includes("same prompts") ? "A" : `${step}`),
          reward: signs.includes("reward") ? 1 : undefined,
        },
      ]);
    return folder;
  };

  test.each<[string, number[], string, string]>([
    ["grpo_no_val", [1, 2, 3], "same prompts", "train"],
    ["grpo_no_val", [1, 2, 3], "reward, same prompts", "train"],
    ["qwen_val_every_5", [1, 2, 3], "same prompts", "train"],
    ["qwen_val_every_5", [1, 2, 3], "reward, same prompts", "train"],
    ["exp1_val", [1, 2, 3], "", "train"],
    ["test_run", [1, 2, 3], "reward", "train"],
    ["dump", [1, 3, 4, 5], "reward", "train"],
    ["dump", [0, 1, 2], "", "train"],
    ["grpo_no_val", [5, 10], "reward, same prompts", "validation"],
    ["grpo_train_gsm8k", [5, 10, 11], "reward, same prompts", "validation"],
    ["rollouts", [0, 5], "reward", "validation"],
    ["val", [5, 10], "reward", "validation"],
    ["validation_data", [0, 5], "", "validation"],
    ["exp1_val", [1, 2, 3], "reward, same prompts", "validation by name"],
    ["val_gsm8k", [5, 10], "same prompts", "validation by name"],
    ["val_generations", [1, 2], "", "validation by name"],
    ["exp1_rollouts", [5, 10], "reward", "train by name"],
  ])("takes %s with the steps %j and [%s] for %s", async (name, numbers, signs, expected) => {
    const { steps, note } = await read(dump(name, numbers, signs));
    expect(steps).toEqual(numbers.map((step) => `${step} ${expected.split(" ")[0]} 1`));
    expect(note.includes("only because of its name")).toBe(expected.endsWith("by name"));
  });

  test("tells the splits apart in a folder that has both", async () => {
    const folder = dump("dump", [1, 2], "", dump("dump", [0, 3], "reward"));
    expect((await read(folder)).steps).toEqual([
      "0 validation 1",
      "1 train 1",
      "2 train 1",
      "3 validation 1",
    ]);
  });

  test.each<[string, number[], number[], string]>([
    ["no validation before training", [1, 2, 4, 5], [3, 6], "reward, same prompts"],
    ["shuffled validation", [1, 2, 4, 5], [3, 6], "reward"],
    ["a resumed run", [41, 42], [40], "reward"],
    ["one validation in the middle", [1, 2, 3, 4, 5, 6, 8], [7], "reward"],
    ["a last step just after a validation", [1, 2], [3, 4], "reward, same prompts"],
    ["no 1.jsonl", [2, 3], [0, 4], "reward"],
  ])("tells the splits apart in one folder with %s", async (_, training, validation, signs) => {
    const { steps, note } = await read(dump("", training, "", dump("rollouts", validation, signs)));
    expect(steps.toSorted()).toEqual(
      [
        ...training.map((step) => `${step} train 1`),
        ...validation.map((step) => `${step} validation 1`),
      ].sort(),
    );
    expect(note).toContain("holds both splits");
  });

  test("finds validation whose first line is long or damaged", async () => {
    const folder = dump("dump", [1, 3], "");
    appendLines(join(folder, "2.jsonl"), [{ ...lineAt(2), output: "4".repeat(70_000) }]);
    write(join(folder, "4.jsonl"), `{"input": "cut\n${JSON.stringify(lineAt(4))}\n`);
    expect((await read(folder)).steps.filter((one) => one.includes("validation"))).toEqual([
      "2 validation 1",
      "4 validation 1",
    ]);
  });

  test("sees validation overwrite a training file of long lines that it has read before", async () => {
    const folder = dump("dump", [1, 3], "");
    const line = { ...lineAt(2), output: "4".repeat(70_000) };
    const file = write(join(folder, "2.jsonl"), `${JSON.stringify({ ...line, reward: undefined })}\n`);
    expect((await read(folder)).steps).toContain("2 train 1");
    write(file, `${JSON.stringify(line)}\n`);
    expect((await read(folder)).steps).toContain("2 validation 1");
  });

  test("does not take a reward function that gains a reward key for validation", async () => {
    const { steps } = await read(dump("", [1, 2], "", dump("dump", [3, 4, 5], "reward")));
    expect(steps).toEqual([1, 2, 3, 4, 5].map((step) => `${step} train 1`));
  });

  test.each<[string, number[], string, boolean]>([
    ["dump", [1, 2, 3], "reward, same prompts", true],
    ["dump", [1, 2, 3], "reward", true],
    ["dump", [0, 1, 2], "reward", true],
    ["dump", [0, 1, 2], "reward, same prompts", false],
    ["dump", [1, 2, 3], "", false],
    ["dump", [5, 10], "reward", false],
    ["rollouts", [1, 2, 3], "reward", false],
  ])(
    "says whether the split of %s with the steps %j and [%s] is a guess",
    async (name, steps, signs, isGuess) => {
      expect((await read(dump(name, steps, signs))).note.includes("is a guess")).toBe(isGuess);
    },
  );

  test("takes the step from the file's name where the lines have none, but claims no data set", async () => {
    const line = { ...lineAt(1), step: undefined };
    const folder = tempFolder();
    appendLines(join(folder, "rollouts", "7.jsonl"), [line]);
    appendLines(join(folder, "shards", "7.jsonl"), [{ ...line, input: "Add." }]);
    expect((await read(join(folder, "rollouts"))).steps).toEqual(["7 train 1"]);
    expect(await discoverRuns(join(folder, "shards"))).toEqual([]);
  });

  test("takes data_source for the environment, and keeps the ids and task keys", async () => {
    const runWith = (sources: (string | undefined)[], questions = ["Add.", "Code."]) => {
      const folder = join(tempFolder(), "rollouts");
      const lines = sources.map((data_source, at) => ({
        ...lineAt(1),
        input: `user\n${questions[at]}\nassistant\n`,
        score: at,
        data_source,
      }));
      appendLines(join(folder, "1.jsonl"), lines);
      return read(folder);
    };
    const namesOf = ({ run: { table }, attempts }: Awaited<ReturnType<typeof read>>) =>
      attempts.map(({ id }, row) => [id, table.word("task", row), table.taskOf(row)]);
    const named = await runWith(["openai/gsm8k", "code"]);
    expect(stepMeans(named.run.table).map(({ env, mean }) => [env, mean])).toEqual([
      ["code", 1],
      ["openai/gsm8k", 0],
    ]);
    expect(namesOf(named)).toEqual(namesOf(await runWith([undefined, undefined])));
    const { table } = (await runWith(["math", "math500"], ["Add.", "Add."])).run;
    expect(table.taskOf(0).key).not.toBe(table.taskOf(1).key);
    expect(table.taskOf(0).identity!.content).toBe(named.run.table.taskOf(0).identity!.content);
  });

  test("keeps what a hold-out splits on when a later step asks a question under two system prompts", async () => {
    const folder = join(tempFolder(), "rollouts");
    appendLines(join(folder, "1.jsonl"), [lineAt(1)]);
    appendLines(join(folder, "2.jsonl"), [lineAt(2), lineAt(2, "B")]);
    const { table: early } = await openRun(`${folder}@1`);
    const { table } = await openRun(folder);
    const tasks = [0, 1, 2].map((row) => table.taskOf(row));
    expect(new Set(tasks.map(({ key }) => key)).size).toBe(2);
    for (const { identity } of tasks) expect(identity!.content).toBe(early.taskOf(0).identity!.content);
  });
});

describe("TRL", () => {
  function copyWeighted(history?: object[]) {
    const folder = tempFolder();
    cpSync(join(ROOT, "test", "fixtures", "trl", "weighted"), folder, { recursive: true });
    if (history)
      write(join(folder, "checkpoint-2", "trainer_state.json"), JSON.stringify({ log_history: history }));
    return folder;
  }
  const LOGGED = { step: 1, "rewards/brief/mean": 0.5, "rewards/correct/mean": 0.67 };

  test("weights the rewards that the log names, and keeps the other columns as they are", async () => {
    const { run, attempts, scores, note } = await read(copyWeighted([LOGGED]));
    expect(scores).toEqual([0, 2.5, null, 2, 0, 2.5, null, 2]);
    expect(note).toContain("(not the order of these names), the weights are 2, 0.5, from training_args.bin");
    expect(attempts[1]).toMatchObject({
      numbers: { advantage: 0.7 },
      fields: { parsed: "yes" },
      rollouts: [{ parts: { correct: 1, brief: 1, reply_length: 1 } }],
    });
    expect(JSON.parse(await run.reader.readRecord("2:4", "rollouts"))).toMatchObject({
      step: 2,
      brief: null,
      digits: [4],
    });
  });

  test("needs only the weights, or only the log, to leave out an extra column", async () => {
    expect((await read(copyWeighted())).scores.slice(0, 4)).toEqual([0, 2.5, null, 2]);
    const folder = copyWeighted([LOGGED]);
    rmSync(join(folder, "training_args.bin"));
    const { scores, note } = await read(folder);
    expect(scores.slice(0, 4)).toEqual([0, 2, null, 1]);
    expect(note).toContain("are assumed to be 1");
  });

  test("gives no score where only the advantages are known, and two sums explain them", async () => {
    const folder = copyWeighted();
    rmSync(join(folder, "training_args.bin"));
    const { scores, note } = await read(folder);
    expect(scores.slice(0, 4)).toEqual([null, null, null, null]);
    expect(note).toContain("whether brief is a reward or an extra column");
  });

  test("gives no score where no sum of the columns explains the advantages", async () => {
    const folder = tempFolder();
    writeCompletions(
      folder,
      [0, 1, 2].map((at) => ({
        step: 1,
        prompt: "a",
        completion: `${at}`,
        one: at,
        two: at,
        advantage: 1 - at,
      })),
    );
    const { run, scores } = await read(folder);
    expect(scores).toEqual([null, null, null]);
    expect(run.reader.gaps()[0]!.message).toContain("no plain sum of one, two agrees with the advantages");
  });

  const TOTALS = [0, 1, 1.5, 0.5];
  type Columns = Record<string, number | bigint | string>;
  const groupWith = (columnsAt: (at: number) => Columns, step = 1, added: (at: number) => number = () => 0) =>
    TOTALS.map((total, at) => ({
      ...{ step, prompt: "a", completion: `${step} ${at}`, correct: Math.floor(total), brief: total % 1 },
      ...{ ...columnsAt(at), advantage: (total + added(at) - 0.75) / 0.6455 },
    }));

  test.each<[string, (at: number) => Columns, number | null]>([
    ["that the advantages contradict is left out", (at) => ({ words: [19, 3, 7, 2][at]! }), 0],
    ["of integers is left out", () => ({ level: 3n }), 0],
    ["that is not float32 is left out", () => ({ difficulty: 0.3 }), 0],
    ["before an extra that sorts earlier is a reward", () => ({ tidy: 1, answer: "4" }), 1],
    ["named like a reward function is a reward", () => ({ format_reward: 1, level: 3n }), 1],
    ["named like a statistic of the reward leaves no score", () => ({ max_reward: 2 }), null],
    ["that could be either leaves no score", () => ({ level: 3 }), null],
  ])("without a log, a column %s", async (_, columnsAt, added) => {
    const folder = tempFolder();
    writeCompletions(folder, groupWith(columnsAt));
    const { run, scores } = await read(folder);
    expect(scores).toEqual(TOTALS.map((total) => (added === null ? null : total + added)));
    expect(run.reader.gaps()).toHaveLength(Number(added === null));
  });

  test("gives no score where the log names the rewards, but the advantages show weights that no file has", async () => {
    const folder = tempFolder();
    writeCompletions(
      folder,
      groupWith(
        () => ({}),
        1,
        (at) => 3 * (TOTALS[at]! % 1),
      ),
    );
    write(join(folder, "trainer_state.json"), JSON.stringify({ log_history: [LOGGED] }));
    expect((await read(folder)).scores).toEqual([null, null, null, null]);
  });

  describe.each([true, false])("with no weights in any file (a log names the rewards: %s)", (hasLog) => {
    const scoresOf = async (briefs: number[][], advantageOf: (correct: number, brief: number) => number) => {
      const folder = tempFolder();
      const rows = briefs.flatMap((own, task) => {
        const values = [0, 0, 1, 1].map((correct, at) => ({ correct, brief: own[at]! }));
        const totals = values.map(({ correct, brief }) => advantageOf(correct, brief));
        const centre = totals.reduce((total, one) => total + one) / 4;
        return values.map((value, at) => ({
          ...{ step: 1, prompt: `${task}`, completion: `${at}`, ...value },
          advantage: totals[at]! - centre,
        }));
      });
      writeCompletions(folder, rows);
      if (hasLog) write(join(folder, "trainer_state.json"), JSON.stringify({ log_history: [LOGGED] }));
      return (await read(folder)).scores.slice(0, 4);
    };
    const groups = (length: number, briefs: number[]) => Array.from({ length }, () => briefs);

    test("a reward that seldom varies still shows that its weight is not 1", async () => {
      const briefs = [...groups(5, [0, 1, 1, 1]), ...groups(15, [1, 1, 1, 1])];
      expect(await scoresOf(briefs, (correct, brief) => correct + brief)).toEqual([0, 1, 2, 2]);
      expect(await scoresOf(briefs, (correct, brief) => correct + 0.2 * brief)).toEqual([
        null,
        null,
        null,
        null,
      ]);
    });

    test("rewards that were normalised before they were summed have their sum as the score", async () => {
      const normalised = (correct: number, brief: number) => correct / 0.57735 + brief / 0.125;
      expect(await scoresOf(groups(5, [0, 0.25, 0.25, 0.25]), normalised)).toEqual([0, 0.25, 1.25, 1.25]);
      const briefs = [...groups(6, [0, 0.5, 0, 0.5]), ...groups(4, [0, 0.5, 0.5, 0.5])];
      expect(await scoresOf(briefs, (correct, brief) => correct + 2 * brief)).toEqual([
        null,
        null,
        null,
        null,
      ]);
    });
  });

  test("a fit to a run's first step is not kept once later steps contradict it", async () => {
    const folder = tempFolder();
    write(join(folder, "trainer_state.json"), JSON.stringify({ log_history: [LOGGED] }));
    const rowsAt = (step: number) =>
      groupWith(
        () => ({}),
        step,
        (at) => 3 * (TOTALS[at]! % 1),
      );
    writeCompletions(
      folder,
      rowsAt(1).map((row) => ({ ...row, brief: 0, advantage: row.correct - 0.5 })),
    );
    expect((await read(folder)).scores).toEqual([0, 1, 1, 0]);
    for (const step of [2, 3, 4]) writeCompletions(folder, rowsAt(step));
    expect(new Set((await read(folder)).scores)).toEqual(new Set([null]));
  });

  test("tells apart groups that have the same prompt, as with images", async () => {
    const folder = tempFolder();
    const group = groupWith(() => ({}));
    writeCompletions(folder, [...group, ...group.map((row) => ({ ...row, correct: row.correct + 2 }))]);
    expect((await read(folder)).scores).toEqual([...TOTALS, ...TOTALS.map((total) => total + 2)]);
  });

  test("a later step can show that a constant column is a reward, also for one step by itself", async () => {
    const folder = tempFolder();
    for (let step = 1; step < 30; step++)
      writeCompletions(
        folder,
        groupWith(() => ({ tidy: 1 }), step),
      );
    const tidy = (at: number) => Number(at === 0);
    writeCompletions(
      folder,
      groupWith((at) => ({ tidy: tidy(at) }), 30, tidy),
    );
    expect((await read(`${folder}@1`)).scores).toEqual([1, 2, 2.5, 1.5]);
  });

  test("a column of zeros costs only the scores of the rollouts where it is not 0", async () => {
    const folder = tempFolder();
    for (let step = 1; step <= 30; step++)
      writeCompletions(
        folder,
        groupWith((at) => ({ extra: Number(step === 29 && at === 0) }), step),
      );
    const { run, scores } = await read(`${folder}@29`);
    expect(scores).toEqual([null, 1, 1.5, 0.5]);
    expect(run.reader.gaps()[0]!.message).toContain("no score if extra is not 0");
  });

  test("finds the total after a very long text", async () => {
    const line = {
      step: 1,
      advantage: 0,
      prompt: "a",
      completion: "b".repeat(70_000),
      reward: 0.5,
      words: 9,
    };
    expect((await read(appendLines(join(tempFolder(), "lines.jsonl"), [line]))).scores).toEqual([0.5]);
  });

  test("takes the file of a step with an evaluation for validation", async () => {
    const { steps } = await read(copyWeighted([LOGGED, { step: 2, eval_reward: 1 }]));
    expect(steps).toEqual(["1 train 4", "2 validation 4"]);
  });

  test("knows an evaluation from the console too, before any checkpoint", async () => {
    const folder = copyWeighted();
    write(
      join(folder, "train.log"),
      "{'loss': 0.1, 'reward': 0.5, 'epoch': 0.1, 'step': 1}\n{'loss': 0.1, 'reward': 0.5, 'epoch': 0.2, 'step': 2}\n{'eval_loss': 0.1, 'eval_reward': 0.5, 'epoch': 0.2, 'step': 2}\n",
    );
    expect((await read(folder)).steps).toEqual(["1 train 4", "2 validation 4"]);
  });

  test("passes over lines that are a copy of a step's table", async () => {
    const folder = tempFolder();
    writeCompletions(folder, rowsAt(1));
    for (const step of [1, 2])
      appendLines(join(folder, "completions", `completions_0000${step}.jsonl`), rowsAt(step, step + 5));
    const { steps, attempts } = await read(folder);
    expect(steps).toEqual(["1 train 12", "2 train 12"]);
    expect(new Set(attempts.map(({ id }) => id)).size).toBe(24);
  });

  test("counts a batch that serves several steps once, but keeps rollouts that merely recur", async () => {
    const folder = tempFolder();
    const almostSame = rowsAt(3, 1).map((row, at) => (at === 5 ? { ...row, completion: "Other" } : row));
    for (const rows of [rowsAt(1), rowsAt(2, 1), almostSame, rowsAt(4, 1)]) writeCompletions(folder, rows);
    expect((await read(folder)).steps).toEqual(["1 train 12", "3 train 12", "4 train 12"]);
    expect((await read(`${folder}@2..3`)).steps).toEqual(["3 train 12"]);
  });

  test("keeps the tool calls of a completion that is a list of messages", async () => {
    const call = { id: "1", function: { name: "add", arguments: "{}" } };
    const completion = [
      { role: "assistant", tool_calls: [call] },
      { role: "tool", content: "4" },
    ];
    const line = { step: 1, prompt: [{ role: "user", content: "Add" }], completion, reward: 1 };
    const { run, attempts } = await read(appendLines(join(tempFolder(), "lines.jsonl"), [line]));
    expect((await run.readAttempt(attempts[0]!.id)).rollouts[0]!.turns).toMatchObject([
      { parent: null, origin: "prefix" },
      { parent: 0, origin: "model", toolCalls: [{ name: "add" }] },
      { parent: 1, origin: "environment", text: "4" },
    ]);
  });

  test("claims no other Parquet file", async () => {
    const folder = tempFolder();
    writeCompletions(folder, [{ step: 1, question: "Why?", answer: "Because." }]);
    cpSync(
      join(ROOT, "test", "fixtures", "seta", "types", "expected.parquet"),
      join(folder, "completions_00002.parquet"),
    );
    expect(await discoverRuns(folder)).toEqual([]);
  });

  test("opens lines of its columns, but not those of verifiers, which have an example id", async () => {
    const folder = tempFolder();
    const line = v0Row(1, { example_id: undefined, step: 3, advantage: 0.5, reward: 0.75, format: 1 });
    const own = await read(appendLines(join(folder, "results.jsonl"), [line]));
    expect(own).toMatchObject({ run: { card: { source: "trl" } }, scores: [0.75], steps: ["3 train 1"] });
    const other = await read(
      appendLines(join(folder, "other.jsonl"), [v0Row(1, { step: 3, advantage: 0.5 })]),
    );
    expect(other.run.card.source).toBe("prime-rl");
  });
});

describe("ms-swift", () => {
  const lineAt = (step: number, split: "train" | "validation" = "train") =>
    swiftLine(inventBatch(step, split));
  const mapLists = (line: object, change: (list: any[], name: string) => unknown[]) =>
    Object.fromEntries(Object.entries(line).map(([name, list]) => [name, change(list, name)]));

  test("takes weights from args.json, and a NaN for no reward", async () => {
    const folder = writeSwift([
      '{"step": ["1", "1"], "prompt": ["a", "a"], "completion": ["b", "c"], "Accuracy": [1.0, NaN], "Format": [1.0, 1.0], "advantages": [0.7, -0.7], "solution": ["4", "4"], "budget": [90, 90]}',
    ]);
    expect((await read(folder)).scores).toEqual([2, 1]);
    write(
      join(folder, "args.json"),
      JSON.stringify({ model: "example/tiny", reward_weights: [1, 0.25] }, null, 2),
    );
    const { run, attempts, scores } = await read(folder);
    expect(scores).toEqual([1.25, 0.25]);
    expect(run.card.model).toBe("example/tiny");
    expect(attempts[0]!.fields.answer).toBe("4");
  });

  test.each([10, 30_000])(
    "keeps its scores when the keys are reordered, with replies of %i",
    async (length) => {
      const totals = [0, 1, 1.25, 0.25];
      const line = {
        step: totals.map(() => "1"),
        prompt: totals.map(() => "a"),
        completion: totals.map((_, at) => `${at}`.repeat(length)),
        match: [0, 1, 1, 0],
        Format: [0, 0, 1, 1],
        advantages: totals.map((total) => total - 0.625),
        budget: [7, 90, 31, 2],
      };
      const entries = Object.entries(line);
      const sorted = entries.toSorted(([one], [other]) => (one < other ? -1 : 1));
      const promptLast = [...entries.filter(([name]) => name !== "prompt"), entries[1]!];
      for (const order of [sorted, entries.toReversed(), promptLast]) {
        const folder = writeSwift([Object.fromEntries(order)]);
        write(join(folder, "args.json"), JSON.stringify({ reward_weights: [1, 0.25] }));
        expect((await read(folder)).scores).toEqual(totals);
        appendLines(join(folder, "logging.jsonl"), [
          { "rewards/Format/mean": 0.5, "rewards/match/mean": 0.5 },
        ]);
        expect((await read(folder)).scores).toEqual(totals);
      }
    },
  );

  test("drops repeated lines, and the training rows that a small evaluation leaves in its line", async () => {
    const evaluation = lineAt(2, "validation") as Record<string, unknown[]>;
    const mixed = mapLists(lineAt(2), (list, name) => [...list.slice(4), ...evaluation[name]!.slice(0, 4)]);
    const { steps } = await read(
      writeSwift([lineAt(0), lineAt(1), lineAt(2), mixed, mixed, lineAt(3), lineAt(3)]),
    );
    expect(steps).toEqual(["0 validation 12", "1 train 12", "2 train 12", "2 validation 4", "3 train 12"]);
  });

  test("takes a batch for validation at a step where the log has only an evaluation", async () => {
    const folder = writeSwift([lineAt(5), lineAt(8, "validation"), lineAt(10)]);
    appendLines(join(folder, "logging.jsonl"), [
      { loss: 0.1, reward: 0.5, "global_step/max_steps": "5/10" },
      { eval_loss: 0.1, eval_reward: 0.7, "global_step/max_steps": "8/10" },
      { loss: 0.1, reward: 0.6, "global_step/max_steps": "10/10" },
      { eval_loss: 0.1, eval_reward: 0.7, "global_step/max_steps": "10/10" },
    ]);
    expect((await read(folder)).steps).toEqual(["5 train 12", "8 validation 12", "10 train 12"]);
  });

  test("reads the early lines of messages, and Megatron's", async () => {
    const early = {
      step: ["5"],
      messages: [[{ role: "user", content: "Hi" }]],
      completion: ["Hello"],
      reward: [0.5],
    };
    const { run, attempts, scores } = await read(writeSwift([early]));
    expect(scores).toEqual([0.5]);
    expect((await run.readAttempt(attempts[0]!.id)).rollouts[0]!.turns.map(({ text }) => text)).toEqual([
      "Hi",
      "Hello",
    ]);
    const { step, ...lists } = lineAt(1);
    const megatron = { gen_step: step.map(() => 0), ...lists };
    expect((await read(writeSwift([megatron, megatron]))).steps).toEqual(["1 train 12"]);
  });

  test("gives an episode's earlier replies to the model, so that its task is the first question", async () => {
    const retried = `${chatMl("Add")}5<|im_end|>\n<|im_start|>user\nWrong.<|im_end|>\n<|im_start|>assistant\n`;
    const line = {
      step: ["1", "1"],
      prompt: [chatMl("Add"), retried],
      completion: ["4", "4"],
      Accuracy: [1, 0.5],
      advantages: [1, -1],
      num_turns: [1, 2],
    };
    const { run, attempts } = await read(writeSwift([line]));
    const [first, second] = attempts;
    expect(second!.task).toBe(first!.task);
    const { turns } = (await run.readAttempt(second!.id)).rollouts[0]!;
    expect(turns.map(({ origin }) => origin)).toEqual(["prefix", "prefix", "model", "environment", "model"]);
  });

  test("reads numbers that a tool has put in quotes", async () => {
    const batch = writeSwift([mapLists(lineAt(1), (list) => list.map(String))]);
    expect((await read(batch)).scores).toEqual(inventBatch(1, "train").rollouts.map(({ score }) => score));
    const ray = writeSwift([{ gen_step: "0", prompt: "a", completion: "b", reward: "0.5" }]);
    expect((await read(ray)).scores).toEqual([0.5]);
  });

  test("skips a line whose lists differ in length", async () => {
    const { run, steps } = await read(writeSwift([lineAt(1), { ...lineAt(2), completion: ["Only one"] }]));
    expect(steps).toEqual(["1 train 12"]);
    expect(run.reader.overview().findings[0]!.message).toContain("differ in length");
  });
});

describe("W&B tables", () => {
  test("take a step's second table for its evaluation, and weights from the config", async () => {
    const folder = tempFolder();
    const withImages = (rows: object[]) => rows.map((row) => ({ ...row, image: "Image" }));
    for (const [counter, rows] of [rowsAt(1), rowsAt(1, 7), rowsAt(2, 7), rowsAt(3)].entries())
      writeTable(folder, "completions", 8 + counter, withImages(rows));
    write(
      join(folder, WANDB_RUN, "files", "config.yaml"),
      "reward_weights:\n    value:\n        - 0\n        - 4\nseed:\n    value: 42\n",
    );
    const { steps, scores } = await read(folder);
    expect(steps).toEqual(["1 train 12", "1 validation 12", "3 train 12"]);
    expect(scores).toEqual(Array.from({ length: 36 }, (_, at) => at % 2));
  });

  test.each([
    ["files/config.yaml", (value: string) => `wandb_log_unique_prompts:\n    value: ${value}\n`],
    ["run-abcd1234.wandb", (value: string) => wandbFile([wandbRecord.config({ log_unique_prompts: value })])],
  ])("say that they have one rollout of each group, from %s", async (name, contentOf) => {
    for (const value of ["true", "false"]) {
      const folder = tempFolder();
      writeTable(folder, "completions", 1, rowsAt(1));
      write(join(folder, WANDB_RUN, name), contentOf(value));
      expect(`${(await read(folder)).note.includes("first rollout of each group")}`).toBe(value);
    }
  });

  test("of an offline run take their rewards and weights from its .wandb file", async () => {
    const folder = tempFolder();
    const row = { step: "1", prompt: "a", completion: "b", correct: 1, brief: 1, length: 90, advantage: 0 };
    writeTable(folder, "completions", 1, [row]);
    const records = [
      wandbRecord.config({ seed: 42, reward_weights: "[2, 0.5]" }),
      wandbRecord.history({ "train/rewards/correct/mean": 1, "train/rewards/brief/mean": 1 }),
    ];
    write(join(folder, WANDB_RUN, "run-abcd1234.wandb"), wandbFile(records));
    const { scores, note } = await read(folder);
    expect(scores).toEqual([2.5]);
    expect(note).toContain("named in the log: brief, correct");
  });

  test.each<[string, Record<number, number>, string[]]>([
    ["no evaluation", {}, []],
    ["evaluations", { 2: 2, 4: 2 }, ["2 validation 4", "4 validation 4"]],
    ["an evaluation before training", { 0: 1, 4: 1 }, ["0 validation 2", "4 validation 2"]],
    ["only a closing evaluation", { 4: 3 }, ["4 validation 6"]],
  ])(
    "of early trainers have several batches before each update, and %s",
    async (_name, evals, validation) => {
      const tables = [0, 1, 2, 3, 4].flatMap((step) =>
        [
          ...Array.from({ length: evals[step] ?? 0 }, (_, at) => `Held out ${at}`),
          ...(step < 4 ? [`First of ${step}`, `Second of ${step}`] : []),
        ].map((prompt) => [0, 1].map((reward) => ({ step: `${step}`, prompt, completion: "b", reward }))),
      );
      const folder = tempFolder();
      for (const [counter, rows] of tables.entries()) writeTable(folder, "completions", counter, rows);
      const lines = tables.map((rows) => ({
        step: rows.map(({ step }) => step),
        messages: rows.map(({ prompt }) => [{ role: "user", content: prompt }]),
        completion: rows.map(({ completion }) => completion),
        reward: rows.map(({ reward }) => reward),
      }));
      const expected = ["1 train 4", "2 train 4", "3 train 4", "4 train 4", ...validation].sort();
      expect((await read(folder)).steps).toEqual(expected);
      expect((await read(writeSwift(lines))).steps).toEqual(expected);
    },
  );

  test("of early trainers end with an evaluation as small as a step where the log says so", async () => {
    const folder = tempFolder();
    for (const step of [0, 1, 2])
      writeTable(folder, "completions", step, [
        { step: `${step}`, prompt: `Task ${step}`, completion: "b", reward: 1 },
      ]);
    expect((await read(folder)).steps).toEqual(["1 train 1", "2 train 1", "3 train 1"]);
    appendLines(join(folder, WANDB_RUN, "files", "output.log"), [
      { loss: 0.1, reward: 1, step: 1 },
      { loss: 0.1, reward: 1, step: 2 },
      { eval_loss: 0.1, eval_reward: 1, step: 2 },
    ]);
    expect((await read(folder)).steps).toEqual(["1 train 1", "2 train 1", "2 validation 1"]);
  });

  test("keep a validation that gives the same replies as the one before", async () => {
    const folder = tempFolder();
    const row = (step: number) => ({
      step,
      input_1: "a",
      output_1: "b",
      score_1: 1,
      input_2: "a",
      output_2: "b",
      score_2: 1,
    });
    writeTable(folder, "val/generations", 0, [row(0)]);
    writeTable(folder, "val/generations", 9, [row(0), row(10)]);
    expect((await read(folder)).steps).toEqual(["0 validation 2", "10 validation 2"]);
  });

  test("join prime-rl's training and eval samples, and tell tasks apart without a prompt", async () => {
    const folder = tempFolder();
    writeTable(folder, "samples", 1, [
      { step: 1, task: "sums", example_id: 0, messages: `${chatMl("a")}b`, reward: 1 },
    ]);
    const evals = [0, 0, 1].map((task_idx) => ({
      step: 1,
      env: "quiz",
      task: "{}",
      task_idx,
      completion: "b",
      reward: 0,
    }));
    writeTable(folder, "eval/samples", 2, evals);
    const { attempts, steps } = await read(join(folder, WANDB_RUN));
    expect(steps).toEqual(["1 train 1", "1 validation 3"]);
    expect(attempts.map(({ fields, label }) => `${fields.env} ${label}`).sort()).toEqual([
      "quiz example 0",
      "quiz example 0",
      "quiz example 1",
      "sums a",
    ]);
  });

  test("that hold no rollouts are passed over, with the reason", async () => {
    const folder = tempFolder();
    const pairs = writeTable(folder, "completions", 1, [{ chosen_text: "a", rejected_text: "b" }]);
    write(
      join(pairs, "..", "completions_2_0.table.json"),
      '{"columns": ["step", "prompt", "completion"], "data": []}',
    );
    await expect(openRun(folder)).rejects.toThrow(
      /not of rollouts\. Its columns include chosen_text, rejected_text.*is an empty W&B table/,
    );
    await expect(openRun(pairs)).rejects.toThrow("but not of rollouts");
  });
});

test("SkyRL keeps data sources apart, and opens an evaluation without training", async () => {
  const folder = tempFolder();
  const row = { input_prompt: chatMl("a"), output_response: "b", score: 1, stop_reason: "length" };
  for (const place of [
    "global_step_0_evals/sums.jsonl",
    "global_step_0_evals/quiz.jsonl",
    "eval_only/sums.jsonl",
  ])
    appendLines(join(folder, "dumped_evals", place), [row]);
  const alone = await read(join(folder, "dumped_evals", "eval_only"));
  expect(alone).toMatchObject({ scores: [1], steps: [] });
  expect(alone.attempts[0]!.rollouts[0]!.flags).toMatchObject([{ name: "truncated" }]);
  const { run } = await read(join(folder, "dumped_evals", "global_step_0_evals"));
  expect(stepMeans(run.table).map(({ env }) => env)).toEqual(["quiz", "sums"]);
});

test.each(Object.keys(SOURCES))("the files of %s are no training logs or task sets", async (source) => {
  const writers = Object.values<SourceWriter>(await import(`../support/sources/${source}.ts`));
  for (const writer of writers.filter(({ splits }) => splits?.length > 0)) {
    const folder = tempFolder();
    for (const step of [1, 2, 3, 4])
      for (const split of writer.splits) await writer.add(folder, inventBatch(step, split));
    const found = await discover([{ root: folder, exclude: [] }]);
    expect(found).toMatchObject({ runs: [{}], training: [], taskSets: [], replayFiles: [] });
    await expect(sourcesAt(folder)).rejects.toThrow("contains no training log");
  }
});
