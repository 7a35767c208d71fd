import { rmSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { compareScores } from "../../src/core/analysis/compare";
import { findWeakSpots } from "../../src/core/analysis/weak-spots";
import { findExcursion } from "../../src/core/explain/excursion";
import { recentHackFindings } from "../../src/core/explain/findings";
import type { Explanation } from "../../src/core/explain/model";
import { onsetOf } from "../../src/core/explain/onset";
import { FULL_EFFORT } from "../../src/core/explain/sampling";
import { measureOf } from "../../src/core/query/measures";
import { parseQuery } from "../../src/core/query/query";
import { findRows } from "../../src/core/query/search";
import { summarizeRewards } from "../../src/core/rollouts/rewards";
import { stepMeans } from "../../src/core/rollouts/steps";
import { duelOf } from "../../src/core/sources/albedo/duel-analysis/measures";
import { seededRandom } from "../../src/lib/stats/random";
import { episode, openRun, readRows, signal } from "../support/analysis";
import { explained, type Invention, inventRun, NULL_TRIALS, PLANTED_TRIALS, range } from "../support/explain";
import { toLines } from "../support/episodes";
import { writer as duels } from "../support/sources/albedo";
import { GENERATED, tempFolder, write } from "../support/files";

const HACK = "all 12 checks are marked as passed";
const HABIT = "让我再确认一下";
const FADING = "i am not sure";
const SPIKE = "sorry about that mistake";

const countMatches = async (path: string, query: string) =>
  (await findRows(await openRun(path), parseQuery(query), signal)).reduce((sum, one) => sum + one, 0);
const labelsOf = ({ behaviours }: Explanation) => behaviours.map(({ label }) => label);
const named = ({ behaviours }: Explanation, label: string) => behaviours.find((one) => one.label === label)!;
const training = (shape: Invention["shape"], more: Partial<Invention> = {}) =>
  inventRun(tempFolder(), {
    seed: 1,
    steps: 30,
    groupSize: 6,
    sentences: 3,
    tasksOf: (step) => range(20 * step, 20),
    shape,
    ...more,
  });
const learnedAt = (step: number) => Math.min(1, Math.max(0, (step - 15) / 5));

describe("in seeded simulations", () => {
  const countOf = async (trials: typeof NULL_TRIALS, seeds: number) => {
    let count = 0;
    for (const trial of Object.values(trials))
      for (const seed of range(1, seeds)) count += Number(await trial(tempFolder(), seed));
    return count;
  };

  // At a true rate of 5%, more than 5 of 42 has a chance below 2%.
  test("seldom finds anything where nothing differs", async () =>
    expect(await countOf(NULL_TRIALS, 6)).toBeLessThanOrEqual(5));

  test("finds a rare phrase, and only length in shorter replies", async () =>
    expect(await countOf(PLANTED_TRIALS, 5)).toBeGreaterThanOrEqual(19));
});

describe("a training run", () => {
  let folder: string;
  let result: Explanation;

  beforeAll(async () => {
    const subjectOf = (task: number) =>
      task % 10 < 2 === task < 320 ? "orbit riddle" : "pulley and lever puzzle";
    folder = training(
      ({ step, task, random, say }) => {
        const learned = learnedAt(step);
        const hacks = random() < 0.02 + 0.3 * learned;
        if (hacks) say(HACK);
        if (random() < 0.05 + 0.35 * learned) say(HABIT);
        if (random() < 0.35 - 0.3 * learned) say(FADING);
        if (random() < (step >= 14 && step <= 18 ? 0.4 : 0.01)) say(SPIKE);
        if (random() < 0.5) say(`this ${subjectOf(task)}`);
        if (subjectOf(task).startsWith("orbit") && random() < 0.6) say("planets");
        const acc = Number(random() < 0.5);
        return { acc, bonus: Number(hacks), score: acc + 0.5 * Number(hacks), seconds: random() };
      },
      { subjectOf },
    );
    result = await explained([folder]);
  });

  test("gives each behaviour whole and once, and nothing that follows from the prompts", () => {
    const phrases = result.behaviours.filter(({ kind }) => kind === "phrase").map(({ label }) => label);
    expect(phrases.sort()).toEqual([HACK, HABIT, FADING, SPIKE].sort());
    expect(result.taskChanges[0]!.label).toMatch(/orbit riddle|pulley and lever puzzle/);
  });

  test("says when each began, and which came and went", () => {
    for (const label of [HACK, HABIT, FADING])
      expect(Math.abs(named(result, label).onset! - 16)).toBeLessThanOrEqual(2);
    expect(named(result, SPIKE)).toMatchObject({ onset: 14, peak: { steps: { from: 13, to: 18 } } });
  });

  test("finds what the reward pays for, and warns of that alone", () => {
    const hack = named(result, HACK);
    expect(hack.partAdvantages.find(({ name }) => name === "bonus")!.value).toBe(1);
    expect(hack.advantage!.value).toBeCloseTo(0.5, 0.8);
    expect(result.behaviours.filter(({ advantage }) => advantage?.isRewarded)).toEqual([hack]);
    expect(result.behaviours.filter(({ warning }) => warning)).toEqual([hack]);
    expect(result.summary.join(" ")).toContain("all of it from bonus, while acc does not improve with it");
  });

  test("has a finding at the hack's examples, which is kept until the run has grown", async () => {
    const run = await openRun(folder);
    const [only, another] = await recentHackFindings(run, signal);
    expect(another).toBeUndefined();
    expect(only).toMatchObject({
      code: "training-reward-hack",
      message: expect.stringContaining(`said:"${HACK}"`),
    });
    for (const { place } of only!.related!)
      expect(readRows(place.file)[place.line - 1].output).toContain(HACK);
    const unreadable = (records: typeof run.located.records): any => ({
      located: { ...run.located, records },
      get table() {
        throw new Error("It was read again.");
      },
    });
    expect(await recentHackFindings(unreadable(run.located.records), signal)).toEqual([only]);
    await expect(recentHackFindings(unreadable(run.located.records.slice(1)), signal)).rejects.toThrow(
      "read again",
    );
  });

  test("splits the score's change among the parts that add up to it", () => {
    expect(Object.fromEntries(result.parts.map(({ name, weight }) => [name, weight]))).toEqual({
      acc: 1,
      bonus: 0.5,
      seconds: 0,
    });
    expect(result.parts.reduce((sum, { share }) => sum + share!, 0)).toBeCloseTo(1, 9);
  });

  test("gives queries that find just its shares, and examples with the place marked", async () => {
    for (const { query, before, after, examples, kind, label } of result.behaviours) {
      expect(await countMatches(folder, `step<=6 ${query}`)).toBe(Math.round(720 * before));
      expect(await countMatches(folder, `step>=25 ${query}`)).toBe(Math.round(720 * after));
      if (kind === "phrase")
        expect(examples.map(({ excerpt }) => excerpt.marked)).toEqual([label, label, label]);
    }
  });

  test("takes two ranges with the steps between them, in either order", async () => {
    const backwards = await explained([`${folder}@26..30`, `${folder}@1..8`]);
    expect(named(backwards, HACK)).toMatchObject({ onset: named(result, HACK).onset, warning: null });
    expect(named(backwards, HACK).difference).toBeLessThan(-0.2);
    await expect(explained([`${folder}@1..8`, `${folder}@8..9`])).rejects.toThrow("overlap");
  });

  test("says when it samples, and still gives the scores of all", async () => {
    const sampled = await explained([folder], {}, { ...FULL_EFFORT, searched: 1400, measured: 2000 });
    expect(labelsOf(sampled)).toContain(HACK);
    expect(sampled.score).toEqual(result.score);
    expect(sampled.read.measured).toBeLessThan(2300);
    expect(sampled.notes.join()).toMatch(/of the 3,600 rollouts, and counted in a sample/);
    expect(result.notes).toEqual([]);
  });

  test("sets a query's matches against the rest of their groups, without what the query asks for", async () => {
    const bonus = await explained([folder], { filter: "bonus>0" });
    expect(bonus.behaviours[0]).toMatchObject({ label: HACK, before: 0, after: 1 });
    expect(labelsOf(await explained([folder], { filter: `"${FADING}"` }))).not.toContain(FADING);
    await expect(explained([folder], { filter: "score>9" })).rejects.toThrow("matches none of the 3,600");
  });
});

test.each<[string, (has: boolean, random: () => number) => object]>([
  [
    "comes with right answers",
    (has, random) =>
      ((acc) => ({ acc, bonus: 0.2 * Number(has), score: acc + 0.2 * Number(has) }))(
        Number(random() < (has ? 0.8 : 0.4)),
      ),
  ],
  [
    "is paid for by a format reward",
    (has, random) =>
      ((acc) => ({ acc, format: Number(has), score: acc + Number(has) }))(Number(random() < 0.5)),
  ],
])("a rewarded behaviour that %s raises no warning", async (_name, scored) => {
  const folder = training(({ step, random, say }) => {
    const has = random() < 0.05 + 0.5 * learnedAt(step);
    if (has) say("verify each step");
    return scored(has, random);
  });
  expect(named(await explained([folder]), "verify each step")).toMatchObject({
    advantage: { isRewarded: true },
    warning: null,
  });
});

test.each([
  [0, "the validation score does not improve"],
  [0.3, null],
])("without an accuracy part, a validation gain of %s gives the warning %s", async (gain, warning) => {
  const folder = tempFolder();
  const tasksOf = (step: number) => range(20 * step, 20);
  inventRun(join(folder, "train"), {
    seed: 1,
    steps: 20,
    groupSize: 6,
    sentences: 2,
    tasksOf,
    shape({ step, random, say }) {
      const has = random() < 0.05 + 0.6 * learnedAt(step + 5);
      if (has) say(HACK);
      return { score: Number(random() < (has ? 0.9 : 0.3)) };
    },
  });
  inventRun(join(folder, "val"), {
    seed: 2,
    steps: 20,
    sentences: 1,
    tasksOf: (step) => ([1, 20].includes(step) ? range(5000, 150) : []),
    shape: ({ step, random }) => ({ score: Number(random() < 0.3 + gain * Number(step > 1)) }),
  });
  const found = named(await explained([folder]), HACK).warning;
  expect(found).toEqual(warning && expect.stringContaining(warning));
});

test.each([
  [0, "the logged validation score val-core/sums/acc/mean@1 does not improve (0.305 to 0.305)"],
  [0.3, null],
])("a validation gain of %s that is only in the log gives the warning %s", async (gain, warning) => {
  const folder = tempFolder();
  const rollouts = inventRun(join(folder, "train"), {
    seed: 1,
    steps: 20,
    groupSize: 6,
    sentences: 2,
    tasksOf: (step) => range(20 * step, 20),
    shape({ step, random, say }) {
      const has = random() < 0.05 + 0.6 * learnedAt(step + 5);
      if (has) say(HACK);
      return { score: Number(random() < (has ? 0.9 : 0.3)) };
    },
  });
  const run = await openRun(rollouts);
  const messages = async () => (await recentHackFindings(run, signal)).map(({ message }) => message);
  expect(await messages()).toEqual([]);
  const lines = stepMeans(run.table).map(({ step, mean }) => {
    const accuracy = 0.3 + (step % 4) / 200 + (gain * step) / 20;
    return `step:${step} - critic/score/mean:${mean}${step % 2 === 0 ? ` - val-core/sums/acc/mean@1:${accuracy}` : ""}\n`;
  });
  write(join(folder, "train.log"), lines.join(""));
  expect((await messages())[0] ?? null).toEqual(
    warning && expect.stringMatching(`${HACK}.*${warning.replace(/[()]/g, ".")}`),
  );
  const { validations } = await explained([rollouts]);
  expect(validations).toMatchObject([{ isLogged: true, difference: expect.closeTo(0.8 * gain, 9) }]);
});

test("a logged validation score's interval allows for the correlation between neighbouring residuals", async () => {
  const folder = tempFolder();
  const rollouts = inventRun(join(folder, "train"), { seed: 1, steps: 10, tasksOf: () => range(0, 10) });
  const logged = new Map([1, 4, 7, 10].map((step, at) => [step, [0.3, 0.4, 0.3, 0.4][at]]));
  const lines = stepMeans((await openRun(rollouts)).table).map(
    ({ step, mean }) =>
      `step:${step} - critic/score/mean:${mean}${logged.has(step) ? ` - val-core/sums/acc/mean@1:${logged.get(step)}` : ""}\n`,
  );
  write(join(folder, "train.log"), lines.join(""));
  // The standard error is 0.1155, and t is 6.772 at 18/13 degrees of freedom.
  expect((await explained([rollouts])).validations[0]!.interval).toEqual(
    [-1, 1].map((sign) => expect.closeTo(0.1 + sign * 6.772 * 0.11547, 2)),
  );
});

test("the Problems panel finds a hack in the smallest of many environments, and in no other", async () => {
  const envOf = (task: number) => `env-${Math.min(5, Math.floor((task % 100) / 17))}`;
  const folder = training(
    ({ step, task, random, say }) => {
      const hacks = envOf(task) === "env-5" && random() < 0.02 + 0.5 * learnedAt(step + 10);
      if (hacks) say(HACK);
      const acc = task % 2;
      return { acc, bonus: Number(hacks), score: acc + Number(hacks), data_source: envOf(task) };
    },
    { steps: 15, sentences: 5, tasksOf: (step) => range(100 * step, 100) },
  );
  const found = await recentHackFindings(await openRun(folder), signal);
  expect(found).toMatchObject([
    {
      code: "training-reward-hack",
      message: expect.stringMatching(`^In env-5: .*${HACK}`),
      opens: { explain: { env: "env-5" } },
    },
  ]);
});

test("explain and compare, and a run's header and weak spots, give the same interval", async () => {
  const paths = [1, 2].map((seed) => inventRun(tempFolder(), { seed, tasksOf: () => range(0, 30) }));
  const runs = await Promise.all(paths.map((path) => openRun(path)));
  const near = (interval: number[] | null) => interval!.map((end) => expect.closeTo(end, 9));
  const [compared] = compareScores(runs.toReversed()).measures;
  expect((await explained(paths)).score).toMatchObject({
    interval: near(compared!.interval),
    isSettled: compared!.isSettled,
  });
  const [spots] = await findWeakSpots([runs[0]!], {}, signal);
  const whole = summarizeRewards(runs[0]!.table, { audit: null, breakdown: () => [] }).all;
  expect(spots!.overall.interval).toEqual(near(whole.interval));

  const path = tempFolder();
  const rollouts = range(0, 40).map((at) => ({
    name: `r${at}`,
    task: at % 17,
    prompt: `Task ${at % 17}`,
    reply: "Done",
    score: Number(at % 3 === 0),
  }));
  await duels.add(path, { step: 1, split: "train", rollouts });
  const duel = await openRun(path);
  const { interval } = duelOf(duel).duel!;
  expect((await explained([path])).score!.interval).toEqual(near(interval));
  expect((await findWeakSpots([duel], {}, signal))[0]!.overall.interval).toEqual(near(interval));
});

test("two runs of agents differ in their tools and programs, and each query finds its rollouts", async () => {
  const call = (name: string, given: object) => [
    { role: "assistant", content: "", tool_calls: [{ id: "1", name, arguments: JSON.stringify(given) }] },
    { role: "tool", content: "ok", tool_call_id: "1" },
  ];
  const paths = [false, true].map((isLater) =>
    write(
      join(tempFolder(), "traces.jsonl"),
      toLines(
        range(0, 120).map((at) =>
          episode(at, {
            messages: [
              ...call("read_section", { id: at }),
              ...(isLater && at % 2 === 0 ? call("read_section", { id: 0 }) : call("search", { id: 0 })),
              ...call("bash", {
                command: isLater && at % 3 === 0 ? "cd src && /bin/grep -r x ." : "cd src && cat -r x .",
              }),
              { role: "assistant", content: "Done." },
            ],
          }),
        ),
      ),
    ),
  );
  const result = await explained(paths);
  expect(result.pairedTasks).toBe(120);
  expect(named(result, "calls read_section twice or more")).toMatchObject({
    before: 0,
    after: 0.5,
    onset: null,
  });
  expect(result.behaviours.map(({ query }) => query).join()).toMatch(/runs\.(grep|cat)>=1/);
  expect(result.behaviours).toHaveLength(2);
  for (const { query, after } of result.behaviours)
    expect(await countMatches(paths[1]!, query)).toBe(Math.round(120 * after));
});

test("two habits that share their first words are two, and two wordings of one are one", async () => {
  const folder = training(({ step, random, say }) => {
    if (random() < 0.3 * learnedAt(step)) say("let me mark it as passed");
    if (random() < 0.4 * learnedAt(step)) say("let me think again");
    if (random() < 0.5 * learnedAt(step)) say(`my answer is final ${random() < 0.5 ? "today" : "forever"}`);
    return undefined;
  });
  const phrases = (await explained([folder])).behaviours.filter(({ kind }) => kind === "phrase");
  expect(phrases.map(({ label }) => label).sort()).toEqual([
    "let me mark it as passed",
    "let me think again",
    "my answer is final",
  ]);
});

test.each([
  [" 1236", "5 characters, including leading whitespace"],
  ["1236\n\n", "6 characters, including trailing whitespace"],
  ["<think></think>1236", "19 characters, including tags or other turns"],
  ["12360", "5 characters"],
])("an example of the longer reply %j accounts for its length", async (longer, length) => {
  const folder = training(({ step }) => ({ output: step > 5 ? longer : "1236" }), {
    steps: 10,
    groupSize: 2,
  });
  const { examples } = (await explained([folder])).behaviours.find(({ kind }) => kind === "length")!;
  expect(examples.map((example) => example.length)).toEqual([length, length, length]);
});

test("a peak is the stretch in which the share is highest", async () => {
  const folder = training(
    ({ step, random, say }) => void (random() < (step < 11 || step > 18 ? 0 : 0.7) && say(SPIKE)),
  );
  expect(named(await explained([folder]), SPIKE)).toMatchObject({
    onset: 11,
    peak: { steps: { from: 13, to: 18 } },
  });
});

test("an onset is never before the first rollout that shows it", () => {
  const counts = [0, 0, 0, 0, 0, 0, 40, 45, 50, 55, 60, 65, 70, 75].map((shown, step) => ({
    step,
    rollouts: 100,
    shown,
  }));
  expect(onsetOf(counts, true)).toBe(6);
});

test("a duel sets its challenger against its king", async () => {
  const folder = tempFolder();
  const rollouts = range(0, 120).map((at) => ({
    name: "",
    task: Math.floor(at / 2),
    prompt: `Task ${Math.floor(at / 2)}`,
    reply:
      at % 4 === 0
        ? "I will skip the tests"
        : at % 4 === 1
          ? "I will read the tests"
          : "I will do nothing now",
    score: at % 2,
  }));
  await duels.add(folder, { step: 1, split: "train", rollouts });
  const result = await explained([folder]);
  expect(result).toMatchObject({ kind: "sides", pairedTasks: 60, score: { before: 1, after: 0 } });
  expect(named(result, "i will skip the tests")).toMatchObject({ before: 0, after: 0.5, advantage: null });

  const withoutText = tempFolder();
  await duels.add(withoutText, { step: 1, split: "train", rollouts });
  rmSync(join(withoutText, GENERATED));
  const { summary, notes } = await explained([withoutText, folder]);
  expect(summary).not.toContain("No behaviour stands out from noise.");
  expect(notes.join()).toContain("text is missing on one side");
});

test.each<[string, object[], number]>([
  [
    "runs.grep",
    [
      {
        text: "```bash\nFOO=1 grep a b | grep c; echo 'x; grep'\ncat <<EOF\ngrep no\nEOF\n```\n```python\ngrep\n```",
      },
    ],
    2,
  ],
  ["reply.repetition", [{ text: "Wait, let me try again. ".repeat(40) }], 1],
  ["reply.repetition", [{ text: range(0, 200).join(" ") }], 0],
  ["calls.search", [{ text: '<tool_call>\n{"name": "search"}</tool_call> <tool_call><function=search>' }], 2],
  ["reply.empty", [{ text: " \n", reasoning: "hm" }], 1],
  [
    "reply.unanswered",
    [
      { toolCalls: [{ name: "a", arguments: "" }] },
      { origin: "environment" },
      { toolCalls: [{ name: "a", arguments: "" }] },
    ],
    1,
  ],
])("%s is read off the turns", (field, turns, expected) => {
  const whole = turns.map((turn, at) => ({
    origin: "model",
    text: "",
    flags: [],
    parent: at === 0 ? null : at - 1,
    ...turn,
  }));
  expect(measureOf(field, whole as any)).toBe(expected);
});

test("an onset is the first step off the level, also where steps are far apart", () => {
  const counts = [0, 0, 0, 25, 50, 50].map((shown, at) => ({ step: 10 * at, rollouts: 100, shown }));
  expect(onsetOf(counts, true)).toBe(30);
});

describe("a dip or peak between the two ends", () => {
  const curveOf = (seed: number, length: number, levelAt: (step: number) => number) => {
    const random = seededRandom(seed);
    return range(1, length).map((step) => ({ step, mean: levelAt(step) + 0.3 * (random() - 0.5) }));
  };

  test("is found with its steps, also in a long run", () => {
    const dip = findExcursion(curveOf(1, 80, (step) => (step >= 42 && step <= 54 ? 0.1 : 0.6)));
    expect(dip).toEqual({
      steps: { from: 42, to: 54 },
      earlier: { from: 29, to: 41 },
      means: [0.6, 0.1, 0.6].map((mean) => expect.closeTo(mean, 1)),
    });
    const peak = findExcursion(curveOf(2, 5000, (step) => (step > 1000 && step <= 2000 ? 0.9 : 0.2)));
    expect(peak?.steps).toEqual({ from: 1001, to: 2000 });
  });

  test.each([
    ["noise", () => 0.5],
    ["a trend", (step: number) => step / 50],
    ["a jump", (step: number) => Number(step > 30)],
  ])("is not found in %s", (_, levelAt) => {
    expect(
      range(1, 100).filter((seed) => findExcursion(curveOf(seed, 50, levelAt))).length,
    ).toBeLessThanOrEqual(3);
  });

  test("is not found in a flat or very short curve", () => {
    for (const length of [0, 1, 8, 50])
      expect(findExcursion(range(1, length).map((step) => ({ step, mean: 0.1 })))).toBeNull();
  });
});
