import { appendFileSync, cpSync, readFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { gzipSync } from "node:zlib";
import { beforeEach, describe, expect, test } from "vitest";
import { binsOf } from "../../src/core/training/bins";
import { LogStore } from "../../src/core/training/log/store";
import { readHistory } from "../../src/core/training/read-history";
import { runsAt } from "../../src/core/training/runs";
import { abandonedSeries, locate } from "../../src/core/training/series";
import { sniffLog } from "../../src/core/training/sniff";
import { healthLimits } from "../../src/core/training/health-limits";
import { sourcesAt } from "../../src/core/training/sources";
import { TrainingProblems } from "../../src/server/training-problems";
import { summarize } from "../../src/core/training/summary";
import { tempFolder, write } from "../support/files";
import { bar, eventFile, historyIn, points, range, stepsOf, text } from "../support/logs";

const WANDB = join(import.meta.dirname, "..", "fixtures", "wandb");
let folder: string;
let store: LogStore;
beforeEach(() => {
  folder = tempFolder();
  store = new LogStore({ maxValues: Infinity, isFinal: true });
});

const put = (name: string, content: string | Buffer) => write(join(folder, name), content);
const runs = async () => (await runsAt(store, folder, folder)).flatMap((source) => source.runs);
const filesOfRuns = async () =>
  (await runs()).map(({ logs }) => logs.map((file) => relative(folder, file)).sort()).sort();
async function onlyHistory() {
  const all = await runs();
  expect(all).toHaveLength(1);
  return readHistory(store, all[0]);
}

describe("steps that are worked out", () => {
  const row = (loss: number, epoch: number) => `{'loss': ${loss}, 'learning_rate': 0.1, 'epoch': ${epoch}}`;

  test.each([[[]], [["logging_steps=10"]]])(
    "count once a row that each node prints, after %j",
    async (settings) => {
      const node = (name: string, step: number) =>
        `${name}: ${bar(step, 100)}\r${row(2 + step / 1000, step / 100)}`;
      // The second node is two rows behind.
      const lines = range(10, 120, 10).flatMap((step) =>
        [step <= 100 ? node("node0", step) : [], step > 20 ? node("node1", step - 20) : []].flat(),
      );
      const history = await historyIn(text(settings, `node0: ${bar(0, 100)}`, lines));
      expect([stepsOf(history), history.launches.length]).toEqual([range(10, 100, 10), 1]);
    },
  );

  test("count each of a stuck run's equal rows", async () => {
    const lines = range(1, 40).map((step) => `${bar(step, 40)}\r${row(0.6931, Math.floor(step / 4) / 100)}`);
    expect(stepsOf(await historyIn(text(lines)))).toEqual(range(1, 40));
  });

  test.each([
    [["Num Epochs = 4", "Total optimization steps = 1,200"]],
    [
      [
        "Num examples = 2,400",
        "Num Epochs = 3",
        "Total train batch size (w. parallel) = 8",
        "Total optimization steps = 700",
      ],
    ],
  ])("follow from the epochs after %j", async (plan) => {
    const steps = range(20, 600, 20);
    const history = await historyIn(
      text(
        plan,
        steps.map((step) => row(step, Number((step / 300).toFixed(2)))),
      ),
    );
    expect([stepsOf(history), history.stepSource]).toEqual([steps, "estimated"]);
  });

  test.each([1000, 1060, 1149])("hold where buffered rows arrive with the bar at %i", async (reached) => {
    const steps = range(50, 1000, 50);
    const history = await historyIn(
      text(
        bar(0, 2000),
        bar(reached, 2000),
        steps.map((step) => row(step, step / 1000)),
      ),
    );
    expect(stepsOf(history)).toEqual(steps);
  });
});

describe("after a restart", () => {
  const rows = (steps: number[], loss: number) => steps.map((step) => JSON.stringify({ step, loss }));

  test.each([
    [1000, 10],
    [800, 100],
  ])(
    "from step %i back to 500, the abandoned steps are in no bin and no headline",
    async (reached, interval) => {
      const history = await historyIn(
        text(
          rows(range(interval, 500, interval), 1),
          rows(range(500 + interval, reached, interval), 9),
          rows(range(500 + interval, 600, interval), 0.5),
        ),
      );
      expect(summarize(history)).toMatchObject({ lastStep: 600, launches: 2, headline: { value: 0.5 } });
      expect(binsOf(history, 100).at(-1)).toMatchObject({ step: 600, values: expect.arrayContaining([0.5]) });
      expect(abandonedSeries(history, ["loss"]).map(({ steps }) => [...steps])).toEqual([
        range(500 + interval, reached, interval),
      ]);
    },
  );

  test("but not where two writers drift apart, or one row comes late", async () => {
    const drifting = range(4, 40).flatMap((step) => [step, step - 3]);
    for (const steps of [drifting, [...range(1, 30), 2, ...range(31, 40)]])
      expect(await historyIn(text(rows(steps, 1)))).toMatchObject({ abandoned: null, launches: [{}] });
  });

  test("a second event file is a second launch", async () => {
    put("events.out.tfevents.1", eventFile(range(1, 30).map((step) => [step, { loss: 9 }])));
    put("events.out.tfevents.2", eventFile(range(11, 12).map((step) => [step, { loss: 1 }])));
    const history = await onlyHistory();
    expect(summarize(history)).toMatchObject({ lastStep: 12, launches: 2, headline: { value: 1 } });
    expect(Object.keys(points(history, "loss"))).toHaveLength(12);
  });
});

describe("event files with only evaluations", () => {
  const training = eventFile([10, 20].map((step) => [step, { loss: 2 }]));

  test("join the run in their folder", async () => {
    put("events.out.tfevents.1", training);
    put("events.out.tfevents.2", eventFile([[20, { "eval/loss": 3 }]]));
    const history = await onlyHistory();
    expect([points(history, "eval_loss"), history.launches.length]).toEqual([{ 20: 3 }, 1]);
  });

  test.each([
    ["", "eval", "eval/loss"],
    ["", "eval", "loss"],
    ["train", "validation", "loss"],
  ])("join the run in %j from %j, tagged %s", async (own, other, tag) => {
    put(join("run", own, "events.out.tfevents.1"), training);
    put(join("run", other, "events.out.tfevents.1"), eventFile([[20, { [tag]: 3 }]]));
    const history = await onlyHistory();
    expect([points(history, "loss"), points(history, "eval_loss")]).toEqual([{ 10: 2, 20: 2 }, { 20: 3 }]);
  });

  test("are not those of a run called test that has a learning rate", async () => {
    put("runs/train/events.out.tfevents.1", training);
    put("runs/test/events.out.tfevents.1", eventFile([[20, { loss: 3, lr: 0.1 }]]));
    const histories = await Promise.all((await runs()).map((run) => readHistory(store, run)));
    expect(histories.map((history) => points(history, "loss"))).toEqual([{ 20: 3 }, { 10: 2, 20: 2 }]);
  });

  test("are a run where there is no other, and a run called test is one of training", async () => {
    put("a/events.out.tfevents.1", eventFile([[20, { "eval/loss": 3 }]]));
    put("b/test/events.out.tfevents.1", training);
    const summaries = await Promise.all(
      (await runs()).map(async (run) => summarize(await readHistory(store, run))),
    );
    expect(summaries.map(({ trainingRows, validationRows }) => [trainingRows, validationRows])).toEqual([
      [0, 1],
      [2, 0],
    ]);
  });
});

describe("one run in several records", () => {
  type Values = (step: number) => number;
  const curve =
    (seed: number): Values =>
    (step) =>
      2 + Math.sin(seed * 1000 + step) / 3;
  const consoleOf = (steps: number[], loss: Values, withBar = true) =>
    text(
      steps.map(
        (step) =>
          `${withBar ? `${bar(step, 900)}\r` : ""}{'loss': ${loss(step).toFixed(4)}, 'grad_norm': ${(loss(step) * 3).toFixed(2)}, 'epoch': ${step / 1000}}`,
      ),
    );
  const stateOf = (steps: number[], loss: Values) =>
    JSON.stringify(
      { log_history: steps.map((step) => ({ step, loss: loss(step), grad_norm: loss(step) * 3 })) },
      null,
      2,
    );
  const eventsOf = (steps: number[], loss: Values) =>
    eventFile(steps.map((step) => [step, { "train/loss": loss(step), "train/grad_norm": loss(step) * 3 }]));
  const STEPS = range(10, 300, 10);

  test("has the exact values, the steps past its last checkpoint, and the console's lines", async () => {
    const log = put("slurm/job-7.out", consoleOf(STEPS, curve(1)));
    put("out/sft/checkpoint-200/trainer_state.json", stateOf(range(10, 200, 10), curve(1)));
    put("out/sft/runs/today/events.out.tfevents.1", eventsOf(range(10, 290, 10), curve(1)));
    expect(await runs()).toMatchObject([
      { id: log, name: "sft", logs: [log, expect.anything(), expect.anything()] },
    ]);
    const history = await onlyHistory();
    expect(stepsOf(history)).toEqual(STEPS);
    expect(points(history, "loss")).toMatchObject({
      200: curve(1)(200),
      290: Math.fround(curve(1)(290)),
      300: Number(curve(1)(300).toFixed(4)),
    });
    expect(locate([history], { keys: ["loss"], step: 30, isNonFinite: false })).toEqual({
      file: log,
      line: 6,
      hasLine: true,
    });
  });

  test("gives a console without steps those of the other record", async () => {
    const log = put("train.log", consoleOf(STEPS, curve(1), false));
    put("out/trainer_state.json", stateOf(range(10, 200, 10), curve(1)));
    const history = await onlyHistory();
    expect([stepsOf(history), history.stepSource, history.placeOf(2)]).toEqual([
      STEPS,
      "logged",
      { file: log, line: 3, hasLine: true },
    ]);
  });

  test("is found where the records name their keys differently", async () => {
    put(
      "run/console.log",
      text(STEPS.map((step) => `Iter ${step}: Train loss ${curve(1)(step).toFixed(3)}, It/sec 1.5`)),
    );
    put(
      "run/metrics.jsonl",
      text(range(10, 200, 10).map((step) => JSON.stringify({ step, "loss/mean": curve(1)(step) }))),
    );
    expect(Object.keys(points(await onlyHistory(), "loss/mean"))).toHaveLength(30);
  });

  test("is told from a run in the same folder, and from one with the same seed that starts alike", async () => {
    const parting: Values = (step) => curve(step > 100 ? 2 : 1)(step);
    put("x/a.log", consoleOf(STEPS, curve(1)));
    put("x/b.log", consoleOf(STEPS, parting));
    put("x/c.log", consoleOf(STEPS, curve(3)));
    put("x/events.out.tfevents.1", eventsOf(STEPS, curve(4)));
    put("y/trainer_state.json", stateOf(STEPS, parting));
    expect(await filesOfRuns()).toEqual([
      ["x/a.log"],
      ["x/b.log", "y/trainer_state.json"],
      ["x/c.log"],
      ["x/events.out.tfevents.1"],
    ]);
  });

  test("is not joined to another by values that any two runs may share", async () => {
    put(
      "a.log",
      consoleOf(STEPS, () => 0.6931),
    );
    put(
      "b/trainer_state.json",
      stateOf(STEPS, () => 0.6931),
    );
    expect(await runs()).toHaveLength(2);
  });

  test("is not joined to another by the order of values that have other names", async () => {
    put("a.log", consoleOf(STEPS, curve(1), false));
    put("b.jsonl", text(STEPS.map((step) => JSON.stringify({ step: step + 500, reward: curve(1)(step) }))));
    expect(await runs()).toHaveLength(2);
  });

  test("in one output folder needs no telling values, and does not hide a later run there", async () => {
    put(
      "train.log",
      consoleOf(STEPS, () => 1),
    );
    put(
      "checkpoint-300/trainer_state.json",
      stateOf(STEPS, () => 1),
    );
    put("again.log", consoleOf([10, 20], curve(2)));
    expect((await runs()).map(({ name, logs }) => [name, logs.length])).toEqual([
      [basename(folder), 2],
      ["again.log", 1],
    ]);
  });

  test("keeps the keys and the steps that only its console has, and a NaN of either", async () => {
    const loss = (step: number) => (step === 130 ? "nan" : curve(1)(step).toFixed(4));
    put("train.log", text(STEPS.map((step) => `step ${step} | loss ${loss(step)} | kl 5.5`)));
    put(
      "metrics.jsonl",
      text(range(50, 300, 50).map((step) => JSON.stringify({ step, loss: curve(1)(step) }))),
    );
    const history = await onlyHistory();
    expect([stepsOf(history), Object.keys(points(history, "kl")).length]).toEqual([STEPS, 30]);
    expect(points(history, "loss")).toMatchObject({ 100: curve(1)(100), 110: Number(loss(110)), 130: NaN });
  });

  test.each([1, 2])(
    "does not take the steps that a restart abandoned from an old checkpoint (%i)",
    async (seed) => {
      put("train.log", consoleOf(STEPS, curve(1)) + consoleOf([110, 120], curve(seed)));
      put("checkpoint-300/trainer_state.json", stateOf(STEPS, curve(1)));
      const history = await onlyHistory();
      expect(summarize(history)).toMatchObject({ lastStep: 120, launches: 2 });
      expect(points(history, "loss")).toMatchObject({
        100: curve(1)(100),
        120: Number(curve(seed)(120).toFixed(4)),
      });
    },
  );

  test("stays apart from a rerun that went NaN", async () => {
    put("a/train.log", consoleOf(STEPS, curve(1)));
    put("a/trainer_state.json", stateOf(STEPS, curve(1)));
    put(
      "b/train.log",
      consoleOf(STEPS, (step) => (step > 100 ? NaN : curve(1)(step))),
    );
    expect(await filesOfRuns()).toEqual([["a/train.log", "a/trainer_state.json"], ["b/train.log"]]);
  });

  test("is listed where it goes on past the log that a manifest names", async () => {
    put("runs.csv", "variant,train_log\nbase,job-1.log\n");
    put("job-1.log", consoleOf(range(10, 100, 10), curve(1)));
    put("job-2.log", consoleOf(range(110, 300, 10), curve(1)));
    put("out/trainer_state.json", stateOf(STEPS, curve(1)));
    expect(await filesOfRuns()).toEqual([["job-1.log"], ["job-2.log", "out/trainer_state.json"]]);
  });

  test("comes apart in the Problems panel when another run takes its console's name", async () => {
    put("train.log", consoleOf(STEPS, curve(1)));
    put("trainer_state.json", stateOf(STEPS, curve(1)));
    const problems = new TrainingProblems(() => folder);
    problems.sources = await sourcesAt(folder);
    const codes = async () => (
      await problems.update(healthLimits(), {}, () => undefined),
      problems.findings.map(({ message }) => message)
    );
    await codes();
    await codes();
    put(
      "train.log",
      consoleOf(STEPS, (step) => (step > 100 ? 9.5 : curve(2)(step))),
    );
    expect(await codes()).toContainEqual(expect.stringContaining("From step 110"));
  });

  test("stays apart from an exact rerun", async () => {
    for (const name of ["a", "b"]) {
      put(`${name}/train.log`, consoleOf(STEPS, curve(1)));
      put(`${name}/trainer_state.json`, stateOf(STEPS, curve(1)));
    }
    expect(await filesOfRuns()).toEqual(
      ["a", "b"].map((name) => [`${name}/train.log`, `${name}/trainer_state.json`]),
    );
  });

  test("takes in each launch of a resumed run, with what it abandoned", async () => {
    const crashed: Values = (step) => curve(step > 100 ? 2 : 1)(step);
    for (const [launch, steps, loss] of [
      [1, range(10, 180, 10), crashed],
      [2, range(110, 300, 10), curve(1)],
    ] as const) {
      put(`job-${launch}.out`, consoleOf(steps, loss));
      put(`out/runs/${launch}/events.out.tfevents.${launch}`, eventsOf(steps, loss));
    }
    put("out/trainer_state.json", stateOf(STEPS, curve(1)));
    const history = await onlyHistory();
    expect(Object.values(points(history, "loss"))).toEqual(STEPS.map(curve(1)));
    expect(abandonedSeries(history, ["loss"]).map(({ steps }) => [...steps])).toEqual([range(110, 180, 10)]);
    const lineAt = (step: number) => locate([history], { keys: ["loss"], step, isNonFinite: false })?.file;
    expect([lineAt(100), lineAt(110)]).toEqual([1, 2].map((launch) => join(folder, `job-${launch}.out`)));
  });

  test("stays apart from a finished run that it branched from", async () => {
    const branch: Values = (step) => curve(step > 100 ? 2 : 1)(step);
    put("base.log", `${consoleOf(STEPS, curve(1))}{'train_runtime': 9}\n`);
    put("branch.log", consoleOf(range(110, 300, 10), branch));
    put("branch/trainer_state.json", stateOf(STEPS, branch));
    expect(await filesOfRuns()).toEqual([["base.log"], ["branch.log", "branch/trainer_state.json"]]);
  });

  test("is named by its W&B file, which makes up for the console's cut lines", async () => {
    const names = ["verl", "hugging-face", "hugging-face-resumed", "slime"];
    for (const name of names)
      put(
        `wandb/run-20260102_030405-${name}/run-${name}.wandb`,
        readFileSync(join(WANDB, `${name}.go.wandb`)),
      );
    const rows = range(1, 12).map(
      (step) => `step:${step} - critic/score/mean:${step / 16} - actor/entropy:np.float64(0.`,
    );
    const log = put("wandb/run-20260102_030405-verl/files/output.log", text(rows));
    put("wandb/run-20260102_030405-verl/logs/debug.log", text(rows));
    cpSync(join(folder, "wandb", "run-20260102_030405-verl"), join(folder, "wandb", "latest-run"), {
      recursive: true,
    });
    const all = await runs();
    expect(all.map(({ name }) => name).sort()).toEqual(names.map((name) => `${name}-run`).sort());
    const history = await readHistory(
      store,
      all.find(({ name }) => name === "verl-run")!,
    );
    expect(summarize(history)).toMatchObject({ trainingRows: 12, skippedLines: 0, launches: 1 });
    expect(locate([history], { keys: ["critic/score/mean"], step: 3, isNonFinite: false })).toMatchObject({
      file: log,
      line: 3,
    });
  });

  test("is not listed again beside a manifest's variant", async () => {
    put("runs.csv", "variant,train_log\nbase,train.log\n");
    put("train.log", consoleOf(STEPS, curve(1)));
    put("out/trainer_state.json", stateOf(STEPS, curve(1)));
    expect((await runs()).map(({ name }) => name)).toEqual(["base"]);
  });
});

describe("the search for logs", () => {
  const filler = (bytes: number) => "loading shard, step by step\n".repeat(bytes / 28);
  const rows = text("{'loss': 1.5, 'epoch': 0.1}", "{'loss': nan, 'epoch': 0.2}");

  test.each<[string, (content: string) => string | Buffer]>([
    ["slurm-1.out", (content) => content],
    ["train.txt.gz", (content) => gzipSync(content, { level: 1 })],
  ])("finds rows in the middle of %s", async (name, encode) => {
    const varied = range(1, 60_000).map((line) => `shard ${Math.sin(line)}`);
    put(name, encode(text(varied) + rows + filler(400_000)));
    expect(stepsOf(await onlyHistory())).toHaveLength(2);
  });

  test("finds them in a file that had none when it was last searched", async () => {
    const file = put("train.log", filler(600_000));
    expect(await sniffLog(file)).toBeNull();
    appendFileSync(file, rows + filler(400_000));
    expect(await sniffLog(file)).not.toBeNull();
  });

  test("finds them in a larger file that was written over one that had none", async () => {
    const file = put("train.log", filler(600_000));
    expect(await sniffLog(file)).toBeNull();
    put("train.log", `${filler(250_000)}ready\n${rows}${filler(900_000)}`);
    expect(await sniffLog(file)).not.toBeNull();
  });

  test("lists each run of a W&B export, and passes over other tables and notes", async () => {
    put("export.csv", '"Step","a - loss","a - loss__MIN","b - loss"\n"0","3","3","4"\n');
    put("prices.csv", "step,price\n1,2.5\n2,3.5\n");
    put("samples.csv", "step,prompt,reward\n1,Add them,0.5\n2,Again,1\n");
    put("sweep.csv", "lr,step,loss\n0.1,900,0.5\n0.2,300,0.6\n0.3,800,0.7\n0.4,200,0.4\n");
    put("notes.txt", "step 500, loss 0.25\n");
    expect((await runs()).map(({ name, part }) => [name, part])).toEqual([
      ["a", "a"],
      ["b", "b"],
    ]);
  });
});
