import { appendFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { binsTable } from "../../src/core/training/bins";
import { hasRows } from "../../src/core/training/history";
import type { Log } from "../../src/core/training/log/log";
import { LogReader } from "../../src/core/training/log/reader";
import { phasesOf } from "../../src/core/training/phases";
import { historyOf } from "../../src/core/training/read-history";
import { skippedFindings, unplacedRemarks } from "../../src/core/training/skipped";
import { tempFolder, write } from "../support/files";
import { bar, historyIn, points, range, readLog, stepsOf, text, valuesAt } from "../support/logs";

describe("a line with a step, then names and numbers", () => {
  // Each # is the step.
  test.each<[string, string, object]>([
    ["torchtune", "Step # | loss:1.5 lr:3e-05 grad_norm:nan ", { loss: 1.5, lr: 3e-5, grad_norm: NaN }],
    [
      "nanochat",
      "step 000#/00090 (2.50%) | loss: 9.5 | dt: 512.00ms | tok/sec: 250,000 | epoch: 1 pq: 0 | total time: 0.30m",
      { loss: 9.5, dt: 512, "tok/sec": 250_000, epoch: 1, pq: 0, "total time": 0.3 },
    ],
    [
      "nanochat's SFT",
      "Step 000#/00060 | Training loss: 1.2| lrm: 1.0| num_tokens: 9,100",
      { "Training loss": 1.2, lrm: 1, num_tokens: 9100 },
    ],
    [
      "Megatron-LM",
      "[default3]: [2026-01-02 09:00:01.25] iteration       #/     100 | time per iteration (ms): 812.4 | lm loss: 9.2E+00 | number of nan iterations:   0 |",
      { "time per iteration (ms)": 812.4, "lm loss": 9.2, "number of nan iterations": 0 },
    ],
    [
      "torchtitan",
      "[rank0]:[titan] 2026-01-02 09:00:01,120 - root - INFO - \x1b[31mstep: #  \x1b[32mloss:  8.3  \x1b[36mmemory: 21.50GiB(27.10%)  \x1b[34mtps: 12,400  mfu: N/A\x1b[39m",
      { loss: 8.3, memory: 21.5, tps: 12_400 },
    ],
    [
      "mlx-lm",
      "Iter #: Train loss 2.5, Learning Rate 2.0e-05, It/sec 1.25, Peak mem 6.2 GB",
      { "Train loss": 2.5, "Learning Rate": 2e-5, "It/sec": 1.25, "Peak mem": 6.2 },
    ],
    ["nanoGPT", "iter #: loss 4.3, time 95.20ms, mfu -100.00%", { loss: 4.3, time: 95.2, mfu: -100 }],
    [
      "a fork of nanoGPT",
      "iter #: loss 4.3 (avg 4.4), time 95.2 ms per batch, lr 0.1",
      { loss: 4.3, time: 95.2, lr: 0.1 },
    ],
    ["modded-nanogpt", "step:#/90 train_loss:10.4 step_avg:nanms", { train_loss: 10.4 }],
    [
      "prime-rl",
      "12:00:00 SUCCESS Step # | 1d 2h 3m | Reward 0.5000 | Trainable 96/128 (75.0%) | Throughput 9000 tokens/s",
      { Time: 93_780, Reward: 0.5, Trainable: 0.75, Throughput: 9000 },
    ],
    [
      "prime-rl's trainer",
      "12:00:00 SUCCESS Step # |    1.5s | Loss 0.5 | MFU 3.1% | Peak Mem. 40.1/79.2 GiB (50.6%)",
      { Time: 1.5, Loss: 0.5, MFU: 0.031, "Peak Mem.": 0.506 },
    ],
    [
      "verl",
      "(TaskRunner pid=9) step:# - actor/lr(1e-4):0.010 - len/AIME 2024/mean@4:np.float64(7.5) - critic/score/mean:0.750Saving to /tmp/a, now",
      { "actor/lr(1e-4)": 0.01, "len/AIME 2024/mean@4": 7.5, "critic/score/mean": 0.75 },
    ],
    [
      "numbers before their names",
      "step   #/90 | loss 11.5 (+0.3z)| 300.5 ms | 48.1% bf16 MFU | 9000 tok/s",
      { loss: 11.5, Time: 300.5, "bf16 MFU": 48.1, "tok/s": 9000 },
    ],
    [
      "K and G",
      "01/02/2026 16:31:56 [INFO|DP=0]: iteration: # / 90 | tokens: 85.8G | speed: 22.8K | lm_loss: 2.38",
      { tokens: 85.8e9, speed: 22_800, lm_loss: 2.38 },
    ],
    [
      "a clock among the values",
      "mmengine - INFO - Iter(train) [  #/1000]  lr: 1.0e-05  eta: 1 day, 0:12:33  loss: 1.25",
      { lr: 1e-5, eta: 1, loss: 1.25 },
    ],
    ["an epoch in front", "Epoch [1/3], Step [#/600], Loss: 0.25", { epoch: 1, Loss: 0.25 }],
    [
      "values in front",
      "[09:00] loss: 1.25, learning_rate: 1e-05, global_step: #, ppl: 3.5",
      { loss: 1.25, learning_rate: 1e-5, ppl: 3.5 },
    ],
    ["equals signs", "[train] step=# loss=0.25 phase=warm acc=81.5%", { loss: 0.25, acc: 81.5 }],
    ["a tensor", "global step #; loss tensor(0.25, device='cuda:0'); kl 0.5.", { loss: 0.25, kl: 0.5 }],
    [
      "a count after the epoch",
      "Epoch:[1/2](#/8000), loss: 5.25, epoch_time: 45.2min",
      { epoch: 1, loss: 5.25, epoch_time: 45.2 },
    ],
    [
      "a count of batches",
      "| epoch  40 |   #/ 3481 batches | lr 0.31 | loss  4.75",
      { epoch: 40, lr: 0.31, loss: 4.75 },
    ],
    [
      "averages in brackets",
      "Epoch: [0][#/5005]\tLoss 6.5e+00 (6.95e+00)\tAcc@1   0.5 (  0.10)",
      { epoch: 0, Loss: 6.5, "Acc@1": 0.5 },
    ],
    ["a remark at the end", "Epoch # | train loss 1.5 | lr 0.25 <- best", { "train loss": 1.5, lr: 0.25 }],
    [
      "cells in front",
      "Training epoch 0, iteration 1/9 | lr: 2e-06 | size: 8 | global_step: # | loss: 1.25",
      { epoch: 0, lr: 2e-6, size: 8, loss: 1.25 },
    ],
    ["one value", "Iteration #, loss = 0.69", { loss: 0.69 }],
    ["the name first", "Training loss at step #: 0.53", { "Training loss": 0.53 }],
    ["epochs alone", "Epoch #/90 - loss: 0.5 - accuracy: 0.75", { loss: 0.5, accuracy: 0.75 }],
    ["a bar in front", `${bar(3, 9)}step # loss 0.5 lr 0.25`, { loss: 0.5, lr: 0.25 }],
    ["a JSON logger", '{"level": "INFO", "message": "Step # | Loss 0.5 | LR 0.25"}', { Loss: 0.5, LR: 0.25 }],
  ])("is read from %s", async (_name, line, values) => {
    const steps = range(10, 60);
    const history = await historyIn(
      text(
        "starting",
        steps.map((step) => line.replace("#", String(step))),
      ),
    );
    expect(stepsOf(history)).toEqual(steps);
    expect([valuesAt(history, 0), valuesAt(history, 50), skippedFindings(history)]).toEqual([
      values,
      values,
      [],
    ]);
  });

  test.each<[string, string, object]>([
    [
      "step 00020/00090 (2.50%) | loss: 9.5 | lrm: 1.00",
      "Step 00020 | Validation bpb: 2.5",
      { "Validation bpb": 2.5 },
    ],
    [
      "step 00020/00090 (2.50%) | loss: 9.5 | lrm: 1.00",
      "Step 00020 | CORE metric: 0.25",
      { "eval/CORE metric": 0.25 },
    ],
    [
      "Step 00020/00090 | Training loss: 9.5| lrm: 1.00",
      "Step 00020 | mmlu_acc: 0.25, arc_acc: 0.5",
      { "eval/mmlu_acc": 0.25, "eval/arc_acc": 0.5 },
    ],
    [
      "iteration 20/ 90 | lm loss: 9.2 | loss scale: 1.0 | grad norm: 1.5 |",
      " validation loss at iteration 20 on validation set | lm loss value: 6.6E+00 | ",
      { "eval/lm loss value": 6.6 },
    ],
    [
      "Iter 20: Train loss 2.5, It/sec 1.25, Peak mem 6.2 GB",
      "Iter 20: Val loss 2.9, Val took 4.1s",
      { "Val loss": 2.9, "Val took": 4.1 },
    ],
    [
      "iter 20: loss 4.3, time 95.20ms, mfu 12.40%",
      "step 20: train loss 4.25, val loss 4.5",
      { "train loss": 4.25, "val loss": 4.5 },
    ],
    ["Step 20 | 1.2s | Loss 0.5", "12:00:00 SUCCESS Validation | Step 20 | Loss 1.5", { "eval/Loss": 1.5 }],
    [
      "Step 20 | 1.2s | Reward 0.5",
      "SUCCESS Evaluated aime24 (Step 20) | Policy v20 |  30.0s | Reward 0.125",
      { "eval/aime24/Time": 30, "eval/aime24/Reward": 0.125 },
    ],
    [
      "step 20 | loss 1.5 | lr 0.1 | mem 20.1 GiB",
      "eval.py:3 [val] step 20 | loss 1.25",
      { "eval/loss": 1.25 },
    ],
    [
      "step 20 | loss 1.5 | lr 0.1 | mem 20.1 GiB",
      "Epoch 1: train loss 1.5, val loss 1.25",
      { "train loss": 1.5, "val loss": 1.25 },
    ],
  ])("after %j, %j is an evaluation", async (training, evaluation, values) => {
    const history = await historyIn(text(training, evaluation, evaluation.replace("Epoch 1", "Epoch 2")));
    expect([stepsOf(history), stepsOf(history, "validation"), valuesAt(history, 1)]).toEqual([
      [20],
      [20, 20],
      values,
    ]);
  });

  test("may hold both kinds, where no other line is of training", async () => {
    const history = await historyIn(
      text([0, 100].map((step) => `step ${step}: train loss 4.5, val loss 4.75`)),
    );
    expect([stepsOf(history), stepsOf(history, "validation")]).toEqual([
      [0, 100],
      [0, 100],
    ]);
  });

  test("is a row without its loss, where it is otherwise like the trainer's", async () => {
    const history = await historyIn(
      text(
        "step:0/2 val_loss:10.8 train_time:0ms",
        "step:1/2 train_time:150ms step_avg:150.00ms",
        "step:2/2 train_time:1.5s step_avg:750.00ms",
      ),
    );
    expect(points(history, "train_time")).toEqual({ 1: 150, 2: 1500 });
  });

  test("counts on where the steps start again with each epoch", async () => {
    const history = await historyIn(
      text(
        range(1, 3).flatMap((epoch) =>
          [100, 200].map((step) => `Epoch [${epoch}/3], Step [${step}/250], Loss: 0.5`),
        ),
      ),
    );
    expect([stepsOf(history), history.launches.length, history.stepSource]).toEqual([
      [100, 200, 350, 450, 600, 700],
      1,
      "logged",
    ]);
  });

  test("may count its steps in thousands", async () => {
    const steps = range(500, 30_000, 500);
    expect(
      stepsOf(await historyIn(text(steps.map((step) => `step ${step / 1000}k | loss 0.5 | lr 0.1`)))),
    ).toEqual(steps);
  });

  test("starts no launch where ranks flush their lines in turn", async () => {
    const flushes = [0, 10, 20, 30].flatMap((start) =>
      [0, 1].flatMap((rank) =>
        range(start, start + 9).map((step) => `[rank${rank}] step ${step} | loss 0.${rank}5`),
      ),
    );
    expect(await historyIn(text(flushes))).toMatchObject({ launches: [{}], abandoned: null });
  });

  test("gives each phase of a speedrun a launch", async () => {
    const history = await historyIn(
      text(
        range(0, 30).map((step) => `step ${step}/30 (1.00%) | loss: 9.5 | lrm: 1.00`),
        range(1, 20).map((step) => `step ${step} (1.00%) | loss: 2.5 | lrm: 1.00`),
        "Step 00000 | Validation loss: 1.5",
        range(0, 9).map((step) => `Step ${step}/10 | Training loss: 1.25| lrm: 1.00`),
      ),
    );
    expect(history.launches.map(({ first }) => first)).toEqual([0, 31, 51]);
    const extra = [{ name: "loss", keys: ["loss", "Training loss"] }];
    const { rows } = binsTable([{ name: "run", history, extra }], 100);
    expect(rows.map((row) => [row[0], row.at(-1)])).toEqual([
      ["run (phase 1)", 9.5],
      ["run (phase 2)", 2.5],
      ["run", 1.25],
    ]);
  });

  test("takes no restart for a phase", async () => {
    const launch = (from: number, to: number) => range(from, to).map((step) => `step ${step}/90 | loss: 9.5`);
    expect(phasesOf(await historyIn(text(launch(1, 30), launch(1, 50), launch(20, 90))))).toHaveLength(1);
  });

  test("reports a line of which only the end is read", async () => {
    const lines = range(1, 5).map((step) => `step ${step} | loss: 9.5`);
    const history = await historyIn(text(lines, `step 6 | loss: 9.5 ${"x".repeat(4_100_000)}`));
    expect(skippedFindings(history)).toMatchObject([{ code: "bad-line", place: { line: 6 } }]);
  });
});

describe("what is no row", () => {
  const noise = [
    "Step 1/12 : FROM python:3.12",
    "Step 2: The loss is 12.5 dollars, so we subtract it.",
    "Step 3: Loss = 200",
    "Step 1: Total cost = 45.5",
    "Step 2: x = 5, y = 7",
    ...range(1, 9).map((step) => `step ${step} energy -5.${step} temperature 300 pressure 1.5`),
    ...range(1, 9).map((step) => `iteration ${step}: residual 1.5e-0${step}`),
    ...range(1, 9).map((step) => `[INFO] step ${step}: score 10.5, lives 3`),
    ...range(1, 9).map(
      (step) => `[Rank 0] step=${step}00, skipped=4, lr=[0.0002, 0.0002], mom=[(0.9, 0.999)]`,
    ),
    ...range(1, 9).map((step) => `Saving the best model at step ${step}, loss 0.${step}5`),
    ...range(1, 9).map((step) => `Micro Step ${step} | Loss 9.${step}5`),
    "Iter 100: Saved adapter weights to adapters/a.safetensors and adapters/0000100_a.safetensors.",
    "Resuming from step 500, loss 0.25, lr 0.1, kl 0.5",
    "64 bytes from 10.0.0.1: icmp_seq=1 ttl=64 time=0.5 ms, 0.5% packet loss",
    '    print0(f"step:{step}/{steps} val_loss:{loss:.4f}")',
    ...range(1, 9).map((step) => `Step ${step}00 Temp 300.1 Entropy 2.${step} Pressure 1.01`),
    ...range(1, 9).map((step) => `iteration ${step}: throughput 94.1 Mbps, packet loss 0.1%, rtt 12.1 ms`),
    ...range(1, 9).map((step) => `{"step": ${step}, "action": "ls", "observation": "a b", "reward": 0.5}`),
    "trainer:",
    "  steps: 100",
    "  entropy: 0.01",
    "  kl: 0.25",
    "Step 4:",
    "apples: 4.5",
    "name,step,score",
    "a,1,0.5",
    "b,2,0.75",
  ];

  test("ordinary output gives none", async () => {
    const history = await historyIn(text(noise));
    expect([hasRows(history), skippedFindings(history)]).toEqual([false, []]);
  });

  test.each([
    ["a console", (step: number) => `step:${step} - actor/pg_loss:0.5 - critic/score/mean:0.25`],
    [
      "Hugging Face's dicts",
      (step: number) => `${bar(step, 30)}\r{'loss': 0.${step}, 'learning_rate': 0.1, 'epoch': ${step / 30}}`,
    ],
  ])("nor does it among the rows of %s", async (_name, row) => {
    const more = [
      "Step 3: Loss = 12.5",
      "[debug] head: {'loss': 40.5, 'n': 3}",
      "{'reward': 1.0}",
      "Eval step 3/50 loss 0.25",
    ];
    const history = await historyIn(text([10, 20, 30].flatMap((step) => [...noise, ...more, row(step)])));
    expect([stepsOf(history), stepsOf(history, "validation"), history.launches.length]).toEqual([
      [10, 20, 30],
      [],
      1,
    ]);
  });

  test("a print with a step does not push out Hugging Face's rows", async () => {
    const lines = range(1, 6).flatMap((at) => [
      `{'step': ${7 * at}, 'loss': 9.5, 'a': 1, 'b': 2, 'c': 3}`,
      `{'loss': 0.${at}, 'learning_rate': 0.1, 'epoch': 0.${at}}`,
    ]);
    expect(Object.values(points(await historyIn(text(lines)), "loss"))).toEqual([
      0.1, 0.2, 0.3, 0.4, 0.5, 0.6,
    ]);
  });
});

describe("a line that is cut short", () => {
  const row = (step: number, end: string) => `step:${step} - actor/entropy:0.5 - critic/score/mean:${end}`;

  test.each(["np.float64(0.", "np.float64(0.62", "np.flo", "0.", "1.5e-", "-", ""])(
    "at %j has no value there, and is noted",
    async (end) => {
      const history = await historyIn(text(row(1, "0.75"), row(2, end), row(3, "0.25")));
      expect([points(history, "critic/score/mean"), points(history, "actor/entropy")[2]]).toEqual([
        { 1: 0.75, 3: 0.25 },
        0.5,
      ]);
      expect(skippedFindings(history)).toMatchObject([
        { place: { line: 2 }, message: expect.stringContaining("truncated") },
      ]);
    },
  );

  test("at W&B's 4,096 characters loses its last number, which may have had more digits", async () => {
    const long = (step: number, end: string) =>
      `${"x".repeat(4096 - row(10, "0.6").length - 1)} ${row(step, end)}`;
    const history = await historyIn(
      text(
        range(10, 49).map((step) => long(step, "0.625")),
        long(50, "0.6"),
      ),
    );
    expect([points(history, "critic/score/mean")[50], history.logs[0].cutLines.last]).toEqual([
      undefined,
      41,
    ]);
  });

  test("by other output is counted as skipped", async () => {
    const line = (step: number) => `step ${step} | loss 0.5 | lr 0.1 | kl 0.25`;
    const log = await readLog(
      text(line(1), "step 2 | loss 0.5 | lWarning: the cache of /a/b is full, and will be dropped", line(3)),
    );
    expect([...log.skippedLines.view()]).toEqual([2]);
  });
});

describe("a row over several lines", () => {
  const ray = (...lines: string[]) => lines.map((line) => `\x1b[36m(Runner pid=8)\x1b[0m ${line}`);
  const BLOCKS: [string, (step: number) => string[], object][] = [
    [
      "NeMo-RL",
      (step) => [
        `===== Step ${step}/9 =====`,
        "▶ Generating...",
        "",
        "📊 Training Results:",
        "  • Loss: 0.25",
        "  • Generation KL Error: not reported",
        "  • Avg Reward: 0.5",
        "",
        "⏱️  Timing:",
        "  • generation: 20.00s (63.5%)",
      ],
      { Loss: 0.25, "Avg Reward": 0.5 },
    ],
    [
      "SkyRL",
      (step) =>
        ray(
          `09:00:01.000 | INFO | tracking:log:120 - Step ${step}: `,
          "{'policy/final_loss': '0.2500',",
          " 'reward/avg_raw_reward': '0.5000'}",
        ),
      { "policy/final_loss": 0.25, "reward/avg_raw_reward": 0.5 },
    ],
    [
      "EasyR1",
      (step) => [
        ...ray(`Step ${step}`, "actor:", "  grad_norm: .nan"),
        "(Worker pid=9) freed: 12.5",
        ...ray("  lr: 1.0e-06", "reward:", "  overall: 0.5", "Saving now."),
      ],
      { "actor/grad_norm": NaN, "actor/lr": 1e-6, "reward/overall": 0.5 },
    ],
    [
      "OLMo",
      (step) => [
        `INFO [step=${step}/9]`,
        "    train/CrossEntropyLoss=2.5",
        "    throughput/total_tokens=4,096",
      ],
      { "train/CrossEntropyLoss": 2.5, "throughput/total_tokens": 4096 },
    ],
  ];

  test.each(BLOCKS)("is read from %s", async (_name, block, values) => {
    const history = await historyIn(text(range(1, 3).flatMap(block)));
    expect([stepsOf(history), valuesAt(history, 0), valuesAt(history, 2)]).toEqual([
      [1, 2, 3],
      values,
      values,
    ]);
  });

  test.each(BLOCKS)("of %s reads the same when it arrives in small pieces", async (_name, block) => {
    const content = text(range(1, 2).flatMap(block));
    const reader = new LogReader(write(join(tempFolder(), "live.log"), ""));
    for (let at = 0, bytes = Buffer.from(content); at < bytes.length; at += 5) {
      appendFileSync(reader.file, bytes.subarray(at, at + 5));
      await reader.update();
    }
    expect(contentOf(reader.log)).toEqual(contentOf(await readLog(content)));
  });

  test("NeMo-RL's steps count on from epoch to epoch", async () => {
    const epoch = (number: number) => [`===== Epoch ${number}/2 =====`, ...range(1, 9).flatMap(BLOCKS[0][1])];
    expect(stepsOf(await historyIn(text(epoch(1), epoch(2))))).toEqual(range(1, 18));
  });

  test("NeMo-RL's validation results are an evaluation's", async () => {
    const history = await historyIn(
      text(
        "▶ Starting validation at step 0...",
        "📊 Validation Results:",
        "    • Accuracy: 0.25",
        "    • Average response length: 400.0 tokens",
        BLOCKS[0][1](1),
        BLOCKS[0][1](2),
      ),
    );
    expect([stepsOf(history), points(history, "eval/Accuracy")]).toEqual([[1, 2], { 0: 0.25 }]);
  });
});

test("slime's dicts take the number before them, and updates that run ahead of rollouts start no launch", async () => {
  const lines = range(0, 5).flatMap((rollout) => [
    `data.py:55 - rollout ${rollout}: {'rollout/raw_reward': 0.${rollout}5}`,
    ...range(16 * rollout, 16 * rollout + 15).map(
      (step) => `model.py:88 - step ${step}: {'train/loss': 0.5, 'train/step': ${step}}`,
    ),
    `timer.py:30 - perf ${rollout}: {'perf/step_time': 70.5}`,
    `rollout.py:9 - eval ${rollout}: {'eval/aime': 0.25}`,
  ]);
  const history = await historyIn(text(lines));
  expect([history.launches.length, history.stepSource, stepsOf(history, "validation")]).toEqual([
    1,
    "logged",
    range(0, 5),
  ]);
  expect(points(history, "rollout/raw_reward")).toEqual({
    0: 0.05,
    1: 0.15,
    2: 0.25,
    3: 0.35,
    4: 0.45,
    5: 0.55,
  });
  expect(Object.keys(points(history, "train/loss"))).toHaveLength(96);
});

describe("a table", () => {
  test.each([
    ["Lightning's", "val_loss,epoch,step,train_loss\n,0,49,4.5\n,0,99,4.25\n3.5,0,99,\n"],
    ["Excel's", "\ufeffstep;train_loss;val_loss\r\n49;4,5;\r\n99;4,25;\r\n99;;3,5\r\n\r\n"],
    ["a German spreadsheet's", "step\ttrain_loss\tval_loss\n49\t4,5\t\n99\t4,25\t3,5\n"],
    ["quoted", '"note","Step","train_loss","val_loss"\n"a, b","49","4.5",""\n"","99","4.25","3.5"\n'],
    [
      "a notebook's",
      "[99/99 07:23, Epoch 0/1]\nStep \ttrain_loss \tval_loss\n1\tNo Log\n49 \t4.500000\n99\t4.250000\t3.5\nDone\n",
    ],
    [
      "Markdown's",
      "| train_loss | Epoch | Step | val_loss |\n|:---:|:---:|:---:|:---:|\n| 4.5 | 0.5 | 49 | No log |\n| 4.25 | 1.0 | 99 | 3.5 |\n",
    ],
    ["aligned", "Step   train_loss   val_loss\n  49          4.5          -\n  99         4.25        3.5\n"],
  ])("%s is read", async (_name, content) => {
    const history = await historyIn(content);
    expect([points(history, "train_loss"), points(history, "val_loss"), skippedFindings(history)]).toEqual([
      { 49: 4.5, 99: 4.25 },
      { 99: 3.5 },
      [],
    ]);
  });

  test("of a notebook has its keys joined again, and its evaluation's metrics apart", async () => {
    expect(valuesAt(await historyIn("Step\treward\trewards / format / mean\n1\t0.5\tnan\n"), 0)).toEqual({
      reward: 0.5,
      "rewards/format/mean": NaN,
    });
    const history = await historyIn("Epoch\tTraining Loss\tValidation Loss\tAccuracy\n1\t0.5\t0.75\t0.25\n");
    expect([points(history, "eval/Accuracy"), points(history, "Training Loss")]).toEqual([
      { 1: 0.25 },
      { 1: 0.5 },
    ]);
  });

  test("with a row of another width counts it as skipped", async () => {
    expect([...(await readLog("step,loss,lr\n1,0.5,0.1\n2,0.\n3,0.5,0.1\n")).skippedLines.view()]).toEqual([
      3,
    ]);
  });

  test("with a metric or a step that is no number counts the line as skipped", async () => {
    const log = await readLog("step,loss,lr\n1,#DIV/0!,0.1\ntwo,0.5,0.1\n3,0.5,0.1\n");
    expect([...log.skippedLines.view()]).toEqual([2, 3]);
  });

  test("exported from W&B has a run for each name", async () => {
    const header = ["a - b", "c"].flatMap((run) =>
      ["_step", "train/loss", "train/loss__MIN", "train/loss__MAX"].map((key) => `"${run} - ${key}"`),
    );
    const log = await readLog(
      text(
        `"train/global_step",${header.join()}`,
        '"10","0","3","3","3","0","4","4","4"',
        '"20","1","2","2","2","","","",""',
      ),
    );
    expect([...log.parts].map(([name, part]) => [name, points(historyOf([part]), "loss")])).toEqual([
      ["a - b", { 10: 3, 20: 2 }],
      ["c", { 10: 4 }],
    ]);
  });
});

function contentOf({ columns, kinds, lines, loggedSteps, skippedLines }: Log) {
  return {
    values: [...columns].flatMap(([name, { rows, values }]) =>
      rows.length > 0 ? [[name, ...rows.view(), ...values.view()]] : [],
    ),
    rows: [kinds, lines, loggedSteps, skippedLines].map((list) => [...list.view()]),
  };
}

test("console lines that repeat a pattern read exactly as they do one by one", async () => {
  const value = fc.oneof(
    { weight: 20, arbitrary: fc.double({ noNaN: true, noDefaultInfinity: true }).map(String) },
    {
      weight: 60,
      arbitrary: fc.integer({ min: -99_999, max: 99_999 }).map((one) => String(one / 1000).padStart(7)),
    },
    { weight: 20, arbitrary: fc.nat(99_999_999).map((one) => one.toLocaleString("en-US")) },
    fc.constantFrom("nan", "N/A", "1.2.3", "0.", "1,20", "012,345", "1e999", "3 | kl: 2", "2.5K"),
  );
  const rows = fc.array(fc.tuple(fc.nat(3000), value, value, value), { minLength: 60, maxLength: 120 });
  await fc.assert(
    fc.asyncProperty(rows, fc.constantFrom("\n", "\r\n"), async (drawn, end) => {
      const lines = drawn.map(
        ([step, loss, time, speed], at) =>
          `é 09:${at} \x1b[31mstep ${String(step).padStart(4)}/3000 (${at}.5%) | \x1b[32mloss: ${loss} | top5: ${time}ms (${at}%) | tps: ${speed}${end}`,
      );
      // A line that starts with a bar is never made a pattern.
      const oneByOne = await readLog(lines.map((line) => `Map: ${bar(1, 2)}${line}`).join(""));
      expect(contentOf(await readLog(lines.join("")))).toEqual(contentOf(oneByOne));
    }),
    { numRuns: 60 },
  );
});

describe("an evaluation with no step marker", () => {
  const steps = (from: number, to: number) =>
    range(from, to).map((step) => `step ${step} | loss 2.5 | lr 0.1`);

  test.each([
    ["val loss #", "val loss"],
    ["Validation loss: # <- best", "Validation loss"],
    ["2026-01-02 09:00:01,120 - root - INFO - val_loss=#", "val_loss"],
    ["[rank0] [eval] loss #", "eval_loss"],
    ["val Loss: 0.5 Acc: #", "eval_Acc"],
    ["train loss 1.5, val loss #", "val loss"],
  ])("%s is read at the latest step", async (line, key) => {
    const at = (value: string) => line.replace("#", value);
    const history = await historyIn(
      text(at("4.5"), steps(1, 40), at("3.5"), at("3.5"), steps(41, 80), at("4"), steps(81, 90), at("4")),
    );
    expect(points(history, key)).toEqual({ 0: 4.5, 40: 3.5, 80: 4, 90: 4 });
    expect([stepsOf(history), history.stepSource, unplacedRemarks(history)]).toEqual([
      range(1, 90),
      "logged",
      [],
    ]);
  });

  test("follows steps that reset in each epoch", async () => {
    const epoch = (number: number) => range(1, 3).map((step) => `Epoch ${number}, Step ${step}/3, Loss: 2.5`);
    const history = await historyIn(text(epoch(1), "val loss 3.5", epoch(2), "val loss 3.25"));
    expect(points(history, "val loss")).toEqual({ 3: 3.5, 6: 3.25 });
  });

  test.each([
    "best val loss 3.5",
    "val loss improved from 3.75 to 3.5",
    "The val loss 3.5",
    "test packet loss 0.5",
    "test cases 3.5",
  ])("%s is not one", async (line) => {
    const history = await historyIn(text(steps(1, 5), line, steps(6, 9), line));
    expect([stepsOf(history, "validation"), unplacedRemarks(history)]).toEqual([[], []]);
  });

  test.each<[string, (string | string[])[], string]>([
    [
      "for each batch",
      [steps(1, 5), "val loss 3.5", "val loss 3.25", steps(6, 9)],
      "2 evaluation lines .*:6",
    ],
    ["before a restart", [steps(1, 20), "val loss 3.5", steps(1, 9)], "1 evaluation line .*:21"],
    ["before a resumed run", ["val loss 3.5", steps(50, 59)], "1 evaluation line .*:1"],
  ])("is counted but not read if printed %s", async (_, lines, note) => {
    const history = await historyIn(text(...lines));
    expect(stepsOf(history, "validation")).toEqual([]);
    expect(unplacedRemarks(history)).toEqual([expect.stringMatching(`^Did not read ${note}\\. `)]);
  });
});
