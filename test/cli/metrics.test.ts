import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { parse } from "csv-parse/sync";
import { beforeEach, describe, expect, test } from "vitest";
import { ROOT } from "../../scripts/lib/project";
import { startCli } from "../support/cli";
import { readJson, tempFolder, write } from "../support/files";

const SAMPLES = join(ROOT, "..", "shared", "samples", "training");
const hasSamples = existsSync(SAMPLES);

let folder: string;
beforeEach(() => void (folder = tempFolder()));

const run = (...args: string[]) => startCli(args, { cwd: folder }).done;
const put = (name: string, ...lines: string[]) =>
  write(join(folder, name), lines.map((line) => `${line}\n`).join(""));
const rows = (count: number, values: object) =>
  Array.from({ length: count }, (_, at) => JSON.stringify({ step: at + 1, ...values }));

async function runsOf(...args: string[]): Promise<any[]> {
  const result = await run("metrics", ...args, "--json");
  expect(result).toMatchObject({ code: 0 });
  return result.json().runs;
}

async function csvOf(...args: string[]) {
  return parse((await run("metrics", ...args, "--csv")).stdout, { columns: true }) as Record<
    string,
    string
  >[];
}

describe.skipIf(!hasSamples)("the shared samples", () => {
  test.each([10, 25])("the clean experiment gives the expected figures in bins of %i", async (size) => {
    const { variants } = readJson(join(SAMPLES, "clean", "expected.json"));
    const runs = await runsOf(join(SAMPLES, "clean", "run_manifest.csv"), "--bin-size", String(size));
    expect(runs.map(({ name }) => name)).toEqual(Object.keys(variants));
    const near = (figures: object) =>
      Object.fromEntries(
        Object.entries(figures).map(([key, value]) => [
          key,
          value === null ? null : expect.closeTo(value, 9),
        ]),
      );
    for (const { name, train, bins, candidates, eval: evaluation } of runs) {
      const expected = variants[name];
      expect([train.length, candidates]).toEqual([expected.training_rows, expected.candidates]);
      expect([evaluation, ...bins]).toEqual([expected.eval, ...expected[`bins_${size}`]].map(near));
    }
  });

  const files = hasSamples ? readJson(join(SAMPLES, "real", "expected.json")).files : {};
  test.each(Object.entries<any>(files))("%s gives the expected rows", async (name, expected) => {
    const [{ train, validation, ...rest }] = await runsOf(join(SAMPLES, "real", name));
    expect([train.length, validation.length, train[0].step, train.at(-1).step]).toEqual([
      expected.training_rows,
      expected.eval_rows,
      expected.first_step,
      expected.last_step,
    ]);
    expect(rest).toMatchObject({
      steps_estimated: expected.step_source.includes("row number"),
      skipped_lines: expected.damaged_rows ?? 0,
    });
    const spots = expected.spot_values.map((spot: any) => [train[spot.row], spot]);
    if (expected.last_eval) spots.push([validation.at(-1), expected.last_eval]);
    for (const [row, { step, key, value }] of spots) {
      expect(row.step).toBe(step);
      if (typeof value === "string") expect(row.values[key]).toBe(value);
      else expect(Math.abs(row.values[key] - value)).toBeLessThanOrEqual(1e-6 * Math.abs(value));
    }
    if (expected.first_eval_step)
      expect([validation[0].step, validation.at(-1).step]).toEqual([
        expected.first_eval_step,
        expected.last_eval_step,
      ]);
  });

  test.each<[string, Record<string, number>]>([
    ["trl-grpo-vl.log", { "length-collapse": 20, "zero-variance": 20, "entropy-collapse": 130 }],
    ["trl-grpo-buffered.log", { kl: 100 }],
    ["trl-grpo-nan.log", { "non-finite": 1 }],
    ["hf-sft-eval-ansi.log", { "eval-loss": 1500 }],
  ])("%s warns of %j", async (name, steps) => {
    const { findings } = (await run("check", join(SAMPLES, "real", name), "--json")).json();
    for (const [code, step] of Object.entries(steps))
      expect(findings.filter((one: any) => one.code === `training-${code}`)).toMatchObject([
        { message: expect.stringMatching(`^From step ${step}\\b`) },
      ]);
  });

  test.each(["verl-ppo-2024.log", "swift-logging.jsonl", "swift-old-logging.jsonl"])(
    "%s is healthy",
    async (name) => {
      expect(await run("check", join(SAMPLES, "real", name), "--strict")).toMatchObject({
        code: 0,
        stdout: "",
      });
    },
  );
});

describe("rollscope metrics", () => {
  test("prints a log's bins, its trouble and what it could not check", async () => {
    put("a.log", ...rows(20, { reward: 0.25, kl: 3 }));
    const { code, stdout } = await run("metrics", "a.log");
    expect(code).toBe(0);
    for (const part of [
      /20 training rows/,
      /step_bin +reward_mean/,
      /10 +0\.25/,
      /a\.log:1\b.*KL/,
      /Not checked.*entropy/,
    ])
      expect(stdout).toMatch(part);
  });

  test.each([[[]], [["--csv"]]])("says that steps are estimated, given %j", async (flags) => {
    put("a.log", "{'loss': 2, 'epoch': 0.5}", "{'loss': 1, 'epoch': 1.0}");
    const { stdout, stderr } = await run("metrics", "a.log", ...flags);
    expect(stdout + stderr).toContain("estimated");
  });

  test("counts and points at skipped lines, and writes NaN as valid JSON", async () => {
    put("a.log", "{'step': 1, 'loss': nan}", "{'step': 2, 'loss': 0.");
    const result = await run("metrics", "a.log", "--json");
    expect(result.stderr).toContain("a.log:2");
    expect(result.json().runs).toMatchObject([
      { skipped_lines: 1, train: [{ step: 1, line: 1, values: { loss: "NaN" } }] },
    ]);
  });

  test("keeps small values in CSV, and lets no name become a formula", async () => {
    put("a.log", ...rows(1, { loss: 5e-6, reward: -0.5 }));
    put("runs.csv", "variant,train_log", "=1+1,a.log");
    expect(await csvOf("runs.csv")).toMatchObject([
      { variant: "'=1+1", step_bin: "0", loss_mean: "0.000005", reward_mean: "-0.5", degenerate_rate: "" },
    ]);
  });

  test("tells logs of one name apart", async () => {
    for (const seed of ["one", "two"]) put(join(seed, "grpo.log"), ...rows(1, { loss: 1 }));
    expect((await csvOf(".")).map(({ variant }) => variant).sort()).toEqual(["one/grpo.log", "two/grpo.log"]);
  });

  test("takes a trainer's folder for one run, from its highest checkpoint", async () => {
    for (const last of [100, 9]) {
      const history = rows(last, { loss: 1 }).map((row) => JSON.parse(row));
      put(`out/checkpoint-${last}/trainer_state.json`, JSON.stringify({ log_history: history }, null, 2));
    }
    expect((await runsOf("out")).map(({ name, train }) => [name, train.length])).toEqual([["out", 100]]);
  });

  test("joins prime-rl's two logs by step", async () => {
    put("out/orchestrator.log", "Step 7 | 1.5s | Reward 0.5000");
    put("out/trainer.log", "Step 7 | 1.5s | Loss 0.2500");
    expect(await runsOf("out")).toMatchObject([{ bins: [{ reward_mean: 0.5, loss_mean: 0.25 }] }]);
  });

  test("tries a manifest's paths from its own folder, and then from the working folder", async () => {
    put("a.log", ...rows(1, { loss: 9 }));
    put("study/a.log", ...rows(1, { loss: 1 }));
    put("b.log", ...rows(1, { loss: 2 }));
    put("study/runs.csv", "\ufeffvariant;train_log\r", "a;a.log\r", "b;b.log\r");
    expect((await runsOf("study/runs.csv")).map(({ bins }) => bins[0].loss_mean)).toEqual([1, 2]);
  });

  test("goes on past a variant whose eval log is a folder", async () => {
    put("a.log", ...rows(1, { loss: 1 }));
    put("evals/one.txt", "");
    put("runs.csv", "variant,train_log,eval_log", "a,a.log,evals", "b,a.log,");
    const result = await run("metrics", "runs.csv", "--json");
    expect(result.json().runs).toHaveLength(2);
    expect(result.stderr).toMatch(/runs\.csv:2.*evals.*folder/);
  });

  test.each([
    ["--bin-size", "0"],
    ["--bin-size", "ten"],
    ["--limit", "kl=high"],
    ["--limit", "speed=1"],
  ])("refuses %s %s", async (flag, value) => {
    put("a.log", ...rows(1, { loss: 1 }));
    expect(await run("metrics", "a.log", flag, value)).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining(flag),
    });
  });
});

describe.each(["metrics", "check"])("rollscope %s", (command) => {
  test("fails on a missing file, a chat log and a folder without logs, and names each", async () => {
    const chat = put("chat/logging.jsonl", '{"role": "user", "content": "Is the loss low?"}');
    for (const path of ["absent.log", chat, dirname(chat)])
      expect(await run(command, path)).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/absent\.log|chat/),
      });
  });
});

describe("signals on the command line", () => {
  const game = () =>
    put(
      "a.log",
      ...Array.from({ length: 40 }, (_, at) =>
        JSON.stringify({
          step: at + 1,
          "game/points": at < 20 ? 8 : 0.5,
          "actor/entropy": 0.25,
          degenerate_rate: 0,
        }),
      ),
      '{"step": 50, "val/wins": 0.75}',
    );

  test("--signal reaches the headline, the table, the bins and the findings", async () => {
    game();
    const flags = ["--signal", "reward=game/points"];
    expect(await run("check", "a.log", "--strict")).toMatchObject({ code: 0 });
    expect(await run("check", "a.log", "--strict", ...flags)).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/^a\.log:21:1: .*From step 21 to 40, .*training-reward-collapse/),
    });
    expect((await run("metrics", "a.log", ...flags)).stdout).toMatch(
      /reward 0\.5 [^]*step_bin +reward_mean +entropy[^]*step +val\/wins\n +50 +0\.75/,
    );
    expect((await csvOf("a.log", ...flags))[0]).toMatchObject({ reward_mean: "8" });
    expect(await runsOf("a.log", ...flags)).toMatchObject([
      {
        signals: { reward: ["game/points"], entropy: ["actor/entropy"] },
        findings: [{ step: 21, last_step: 40, recovered: false }],
        inapplicable: expect.arrayContaining(["training-loss-zero"]),
      },
    ]);
  });

  test("--key adds columns after the usual ones, and the bins that only they have", async () => {
    game();
    const [usual] = await csvOf("a.log");
    const bins = await csvOf(
      "a.log",
      ...["game/points", "entropy", "val/wins", "degenerate_rate"].flatMap((key) => ["--key", key]),
    );
    expect(Object.entries(bins[0])).toEqual(
      Object.entries({
        ...usual,
        "game/points": "8",
        entropy: "0.25",
        "val/wins": "",
        "key:degenerate_rate": "0",
      }),
    );
    expect(bins.at(-1)).toMatchObject({ step_bin: "50", "val/wins": "0.75" });
    expect((await runsOf("a.log", "--key", "game/points"))[0].bins[0].keys).toEqual({ "game/points": 8 });
  });

  test.each([
    [["check", "--signal", "luck=x"], 2, /The signals are reward, loss/],
    [["metrics", "--signal", "reward"], 2, /such as reward=/],
    [["check", "--signal", "reward=game/pionts"], 1, /game\/pionts, but none of these runs logs it/],
    [["metrics", "--signal", "reward=game/pionts"], 1, /game\/pionts, but none of these runs logs it/],
    [["metrics", "--key", "kl"], 1, /--key names the key kl/],
  ])("%j is refused", async (args, code, message) => {
    game();
    expect(await run(...args, "a.log")).toMatchObject({ code, stderr: expect.stringMatching(message) });
  });

  test("an all-clear comes with what was not checked", async () => {
    put("a.log", ...rows(20, { loss: 1 }));
    expect((await run("metrics", "a.log")).stdout).toMatch(
      /found no problems: NaN.*\n.*Not checked.*eval loss.*\n.*do not apply to supervised/,
    );
    const result = await run("check", "a.log", "--json");
    expect(result.stderr).toMatch(/Not checked in a\.log.*\n.*do not apply to supervised training in a\.log/);
    expect(result.json()).toMatchObject({
      unchecked: [{ codes: ["training-zero-gradient", "training-eval-loss"] }],
      inapplicable: [{ codes: expect.arrayContaining(["training-entropy-collapse"]) }],
    });
  });
});

describe("rollscope check", () => {
  test("gives in its JSON why it failed, and by code what it could not check", async () => {
    const log = put("a.log", ...rows(20, { kl: 0.1 }));
    const result = await run("check", "a.log", "absent", "--require", "g2", "--json");
    expect(result.code).toBe(1);
    const { findings, errors, unchecked } = result.json();
    expect(findings).toEqual([]);
    expect(errors).toEqual([
      expect.stringContaining("absent"),
      expect.stringContaining("--require g2 found no result"),
    ]);
    expect(unchecked).toEqual([
      { name: "a.log", files: [log], codes: expect.arrayContaining(["training-entropy-collapse"]) },
    ]);
    expect(unchecked[0].codes).not.toContain("training-kl");
  });

  test("warns, fails only when strict, and takes a limit", async () => {
    put("a.log", "starting", ...rows(20, { kl: 1 }));
    const result = await run("check", ".");
    expect(result).toMatchObject({ code: 0, stdout: expect.stringMatching(/^a\.log:2\b.*KL/) });
    expect(result.stderr).toMatch(/Not checked.*entropy collapse/);
    expect(await run("check", ".", "--strict")).toMatchObject({ code: 1 });
    expect(await run("check", ".", "--strict", "--limit", "kl=2")).toMatchObject({ code: 0, stdout: "" });
  });

  test("reports a manifest's missing file, repeated variant, unfinished eval and broken candidates", async () => {
    put("a.log", ...rows(1, { loss: 1 }));
    put("eval.txt", "Global samples processed: 8 / 40", "Current Global Mean Accuracy: 0.75");
    put("rank0.jsonl", '{"teacher_correct": true}', "[1]", "{broken", '{"teacher_correct": "true"}');
    put(
      "runs.csv",
      "variant,train_log,eval_log,candidate_log_glob",
      "a,a.log,eval.txt,rank*.jsonl",
      "a,gone.log,,",
    );
    const { findings } = (await run("check", "runs.csv", "--json")).json();
    expect(findings.map(({ code, line }: any) => `${code} ${line}`).sort()).toEqual([
      "bad-line 2",
      "bad-line 3",
      "manifest-missing-file 3",
      "manifest-repeated-variant 3",
      "manifest-unfinished-eval 2",
    ]);
    expect(await runsOf("runs.csv")).toMatchObject([
      { name: "a", candidates: { records: 2, teacher_correct: 1 } },
      { name: "a (2)", train: [] },
    ]);
  });
});

test("the sampled tables keep the best evaluations, and the step where a finding begins", async () => {
  const lines = Array.from({ length: 210 }, (_, at) => {
    const step = 10 * (at + 1);
    const evaluation = {
      eval_loss: step === 1400 ? 0.2 : step < 1400 ? 0.21 : 0.3,
      val_acc: step === 500 ? 0.9 : 0.5,
    };
    return JSON.stringify({ step, loss: 1, ...(step % 100 === 0 && evaluation) });
  });
  const { stdout } = await run("metrics", put("sft.jsonl", ...lines));
  expect(stdout).toMatch(/^ +1400 +0\.2 +0\.5$/m);
  expect(stdout).toMatch(/^ +500 +0\.21 +0\.9$/m);
  expect(stdout).toMatch(/^ +1500 +1$/m);
  expect(stdout).toContain("9 of 21 evaluations, including the best.");
});

describe("zero-variance groups in rollouts", () => {
  /** `equal` of each step's 10 groups have equal scores. */
  function putRun(equal: number, logged: string, size = 2) {
    const logLines = [];
    for (let step = 1; step <= 12; step++) {
      const scores = Array.from(
        { length: 10 * size },
        (_, at) => step + Number(at >= equal * size && at % 2 === 1),
      );
      const input = (at: number) => `user\nTask ${Math.floor(at / size)}\nassistant\n`;
      put(
        `exp/rollouts/${step}.jsonl`,
        ...scores.map((score, at) =>
          JSON.stringify({ input: input(at), output: `${step} ${at}`, score, step }),
        ),
      );
      const mean = scores.reduce((total, score) => total + score) / scores.length;
      logLines.push(`step:${step} - critic/score/mean:${mean.toFixed(3)} - ${logged}`);
    }
    put("exp/train.log", ...logLines);
  }
  const spread = (size: number) => `critic/advantages/max:${size} - critic/advantages/min:${-size}`;
  const checked = async (...args: string[]) => {
    const { findings, unchecked } = (await run("check", ...args, "--json")).json();
    const places = findings.map(({ code, file }: any) => `${code} ${basename(file)}`);
    return { places, findings, isAnswered: !JSON.stringify(unchecked).includes("zero-variance") };
  };

  test("are reported where the log cannot show them", async () => {
    putRun(9, spread(0.7));
    expect(await checked("exp")).toMatchObject({
      places: ["training-zero-variance 1.jsonl"],
      findings: [{ message: expect.stringMatching(/^From step 1 to 12, 90% of groups have equal rewards/) }],
      isAnswered: true,
    });
    expect(await checked("exp/train.log")).toMatchObject({ places: [], isAnswered: false });
    expect(await checked("exp", "--limit", "zeroVariance=0.95")).toMatchObject({
      places: [],
      isAnswered: true,
    });
  });

  test("are reported once if the log shows them too", async () => {
    putRun(10, spread(0));
    expect((await checked("exp")).places).toEqual(["training-zero-variance train.log"]);
    expect((await checked("exp/rollouts")).places).toEqual(["training-zero-variance 1.jsonl"]);
  });

  test.each([
    ["a teacher", "actor/distill_loss:0.5", 2],
    ["one rollout for each task", spread(0.7), 1],
  ])("are not judged in a run with %s", async (_, logged, size) => {
    putRun(9, logged, size);
    expect(await checked("exp")).toMatchObject({ places: [], isAnswered: false });
  });
});
