import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { judgeSlices, type Observations } from "../../src/core/analysis/cells";
import { compareScores } from "../../src/core/analysis/compare";
import { countRuns } from "../../src/core/analysis/count-runs";
import { checkJob } from "../../src/core/check";
import { foundIn } from "../../src/core/query/found";
import { parseQuery } from "../../src/core/query/query";
import { searchRun } from "../../src/core/query/search";
import { healthLimits } from "../../src/core/training/health-limits";
import { measure } from "../../src/core/analysis/measure";
import { historyOf } from "../../src/core/sources/albedo/duel-analysis/history";
import { findWeakSpots } from "../../src/core/analysis/weak-spots";
import { comparisonVerdict, weakSpotsVerdict } from "../../src/core/analysis/wording";
import type { OpenRun } from "../../src/core/rollouts/open-run";
import { scoreInterval, studentQuantile } from "../../src/lib/stats/clustered";
import { seededRandom } from "../../src/lib/stats/random";
import { episode, openRun, signal, v0Row, writeV0 } from "../support/analysis";
import { writeEpisodes } from "../support/episodes";
import {
  copyRun,
  editRows,
  EXPECTED,
  hasRealSamples,
  list,
  REAL,
  runId,
  SCORING,
  siteRun,
} from "../support/files";
import { ClusterSums } from "../../src/lib/stats/cluster-sums";
import type { DuelOverview } from "../../src/core/sources/albedo/duel";

const times = <Item>(length: number, make: (at: number) => Item) =>
  Array.from({ length }, (_, at) => make(at));
const openEpisodes = (rows: unknown[]) => openRun(writeEpisodes(rows));
const openDuels = (...starts: string[]) => Promise.all(starts.map((start) => openRun(siteRun(start))));

const measurePairs = (pairs: [number, number][]) =>
  measure(
    "reward",
    pairs.map(([first]) => first),
    pairs.map(([, second]) => second),
  );

function withOverview(run: OpenRun, change: (overview: DuelOverview) => Partial<DuelOverview>): OpenRun {
  const overview = run.reader.overview() as DuelOverview;
  const reader = Object.create(run.reader, {
    overview: { value: () => ({ ...overview, ...change(overview) }) },
  });
  return Object.create(run, { reader: { value: reader } });
}

function observe(rows: { task: number; value: number }[]): Observations {
  return {
    values: Float64Array.from(rows, ({ value }) => value),
    tasks: Uint32Array.from(rows, ({ task }) => task),
    taskCount: rows.length,
    others: {},
  };
}

test("Student's quantiles are those of the tables", () => {
  expect(studentQuantile(0.975, 1)).toBeCloseTo(12.7062, 4);
  expect(studentQuantile(0.975, 2)).toBeCloseTo(4.3027, 4);
  expect(studentQuantile(0.975, 9)).toBeCloseTo(2.2622, 4);
  expect(studentQuantile(0.975, 99)).toBeCloseTo(1.9842, 4);
  expect(studentQuantile(0.975, 1e6)).toBeCloseTo(1.96, 4);
  expect(studentQuantile(0.9995, 1)).toBeCloseTo(636.619, 3);
  expect(studentQuantile(0.9995, 2)).toBeCloseTo(31.599, 3);
  expect(studentQuantile(0.9995, 20)).toBeCloseTo(3.85, 2);
});

test("a task that is seen twice narrows no interval", () => {
  // The mean is 4.5, with a standard error of 0.9574.
  const values = Float64Array.from(times(10, (value) => value));
  const once = [...values.keys()];
  for (const members of [once, [...once, ...once]])
    expect(ClusterSums.of(values, Uint32Array.from(once), 10, members).interval()).toEqual([
      expect.closeTo(2.334, 2),
      expect.closeTo(6.666, 2),
    ]);
});

describe("a comparison", () => {
  test.each([
    [15, 2000],
    [100, 1000],
  ])(
    "of %i tasks has an interval that covers the truth 93 to 97% of the time",
    async (tasks, trials) => {
      const random = seededRandom(tasks);
      const rows = times(3 * tasks, (id) =>
        episode(id, { task: `t${Math.floor(id / 3)}`, index: Math.floor(id / 3) }),
      );
      const runs = [await openEpisodes(rows), await openEpisodes(rows)];
      // Each task suits each model differently, so its three rollouts are not independent.
      const simulate = (run: OpenRun, levels: number[], lead: number) => {
        const scores = levels.flatMap((level) => {
          const chance = level + lead + 0.5 * (random() - 0.5);
          return times(3, () => Number(random() < chance));
        });
        run.table.deriveNumbers("score", () => Float64Array.from(scores));
        return run;
      };
      const covered = times(trials, () => {
        const levels = times(tasks, () => 0.25 + 0.45 * random());
        const [low, high] = compareScores([simulate(runs[0], levels, 0.05), simulate(runs[1], levels, 0)])
          .measures[0]!.interval!;
        return low <= 0.05 && 0.05 <= high;
      }).filter(Boolean).length;
      expect(covered / trials).toBeGreaterThanOrEqual(0.93);
      expect(covered / trials).toBeLessThanOrEqual(0.97);
    },
    120_000,
  );

  test("pairs duels unless both manifests are known and differ", async () => {
    const run = await openRun(siteRun("e5000001"));
    const under = (manifest: string | null) =>
      withOverview(run, ({ duel }) => ({ duel: { ...duel!, manifest } }));
    expect(["a", null, "b"].map((other) => compareScores([under("a"), under(other)]).pairedTasks)).toEqual([
      5, 5, 0,
    ]);
  });

  test("pairs episodes by their task's content, with regressions first", async () => {
    const runOf = (scores: Record<string, number[]>) =>
      openEpisodes(
        Object.entries(scores).flatMap(([task, own], index) =>
          own.map((score, at) => episode(10 * index + at, { task, index, score })),
        ),
      );
    const first = await runOf({ a: [1, 0], b: [1], c: [0], d: [1], e: [1] });
    const comparison = compareScores([
      first,
      await runOf({ d: [0.75], c: [1], b: [0], a: [0.5], f: [1], g: [1] }),
    ]);
    expect(comparison).toMatchObject({
      pairedTasks: 4,
      unpaired: [1, 2],
      measures: [
        { name: "reward", first: 0.625, second: 0.5625, difference: 0.0625, wins: 2, ties: 1, losses: 1 },
      ],
      pooled: null,
    });
    expect(comparison.tasks.map((task) => task.first - task.second)).toEqual([-1, 0, 0.25, 1]);
    // 2.8² times the variance, 0.6823, over the square of the difference is 1,369.
    expect(comparisonVerdict(comparison)).toContain("about 1,400 tasks");
    expect(compareScores([first, await runOf({ x: [1], y: [0] })])).toMatchObject({
      pairedTasks: 0,
      measures: [],
      notes: ["These runs have no scored task in common."],
    });
    const duels = await openDuels("e5000001");
    expect(() => compareScores([first, ...duels])).toThrow("no tasks in common");
  });

  test.each([
    [2, 0, false],
    [4, 96, false],
    [6, 94, true],
  ])("with %i wins, %i ties and no loss is settled: %s", (wins, ties, isSettled) => {
    const pairs = times<[number, number]>(wins + ties, (at) => [1, Number(at >= wins)]);
    expect(measurePairs(pairs).isSettled).toBe(isSettled);
  });

  test.each<[[number, number][], string]>([
    [[[0.9, 0.2]], "One task is too few to tell"],
    [times(5, () => [0.9, 0.2]), "5 tasks are too few to tell"],
    [
      times(100, (at) => [1, Number(at >= 5)]),
      "excludes zero, but the sign-flip test does not agree: with 5 wins and 0 losses",
    ],
    [times(12, () => [1, 1]), "on up to 27% of other tasks"],
    [times(12, (at) => [at % 2, 0.5]), "Their means are equal"],
  ])("has a verdict that fits its figures (%#)", (pairs, words) => {
    const verdict = comparisonVerdict({
      pairedTasks: pairs.length,
      unpaired: [0, 0],
      measures: [measurePairs(pairs)],
    } as any);
    expect(verdict).toContain(words);
    expect(verdict).not.toContain("within noise");
  });

  test("names each run by its model", async () => {
    const runs = [await openEpisodes([episode(0)]), await openEpisodes([episode(0)])];
    expect(compareScores(runs).names).toEqual(Array(2).fill(expect.stringMatching(/^tiny · invented · /)));
  });

  test("pools no duel that has no task in common with the first", async () => {
    const [first, second] = await openDuels("e5000001", "e5000002");
    const [other] = await openDuels("e5000002");
    const third = (suffix: string) => {
      other.table.nameTask = (table, row) => ({ key: table.word("task", row) + suffix });
      return withOverview(other, ({ card }) => ({ card: { ...card, id: "third" } }));
    };
    expect(compareScores([first, second, third("")]).pooled?.runs).toBe(3);
    expect(() => compareScores([first, second, third("+")])).toThrow("with tasks in common");
  });

  describe.skipIf(!hasRealSamples)("of real replays", () => {
    const openReal = (kind: string, start: string) =>
      openRun(
        join(
          REAL,
          kind,
          list(join(REAL, kind)).find((id) => id.startsWith(start))!,
        ),
      );

    test.each([
      ["9a0f5f09", 100, 0.00230022],
      ["3e60c4c8", 100, 0.00852361],
      ["e6c56798", 99, 0.01164025],
    ])("gives the count and the difference of %s", async (replay, tasks, difference) => {
      const comparison = compareScores([
        await openReal("runs", "ca530856"),
        await openReal("replays", replay),
      ]);
      expect(comparison).toMatchObject({ pairedTasks: tasks, unpaired: [100 - tasks, 0] });
      expect(comparison.measures.map(({ name }) => name)).toEqual(["challenger", "king", "margin"]);
      expect(comparison.measures[0]!.difference).toBeCloseTo(difference, 8);
    });

    test("counts a challenger and its repeats once", async () => {
      const runs = await Promise.all(
        ["runs", "replays"].flatMap((kind) => list(join(REAL, kind)).map((id) => openReal(kind, id))),
      );
      expect(await findWeakSpots(runs, {}, signal)).toMatchObject([
        { runs: 6, title: expect.stringContaining("3 challengers") },
      ]);
    });

    test("pools them, and says how little they agree", async () => {
      const replays = await Promise.all(list(join(REAL, "replays")).map((id) => openReal("replays", id)));
      const { margin, interval, tasks } = compareScores(replays).pooled!;
      expect([margin, tasks]).toEqual([expect.closeTo(0.007, 3), 100]);
      // The ends depend on the resamples that are drawn.
      expect(Math.abs(interval![0] + 0.006)).toBeLessThan(0.0015);
      expect(Math.abs(interval![1] - 0.021)).toBeLessThan(0.0015);
      const all = compareScores([await openReal("runs", "ca530856"), ...replays]).pooled!;
      const correlations = all.correlations as number[];
      expect(Math.min(...correlations)).toBeCloseTo(-0.16, 2);
      expect(Math.max(...correlations)).toBeCloseTo(0.08, 2);
    });
  });
});

describe("weak spots", () => {
  async function tableOf(tasks: number, loss: number, repeats = 1) {
    const random = seededRandom(5);
    const rows = times(tasks * repeats, (id) => {
      const index = id % tasks;
      const score = 0.4 + 0.6 * random() - (index % 6 === 2 ? loss : 0);
      return episode(id, { task: `t${index}`, index, score, stop: `stop${index % 6}` });
    });
    return (await findWeakSpots([await openEpisodes(rows)], {}, signal))[0]!;
  }

  test("are none in pure noise", async () => {
    const table = await tableOf(180, 0);
    expect(weakSpotsVerdict(table)).toMatch(
      /^Nothing stands out, after Bonferroni correction for the 6 slices/,
    );
  });

  test.each([
    [6, "there are only 6 tasks: a slice needs 10 tasks in it and 10 outside it"],
    [30, "no slice has 10 tasks in it and 10 outside it"],
  ])("say why none of %i tasks could be tested", async (tasks, cause) => {
    expect(weakSpotsVerdict(await tableOf(tasks, 0))).toBe(`Nothing could be tested, since ${cause}.`);
  });

  test("include a planted one", async () => {
    expect(weakSpotsVerdict(await tableOf(180, 0.2))).toMatch(/: stop condition "stop2" is lower\.$/);
  });

  test("raise a false alarm in about one table of noise in twenty, at most", () => {
    const random = seededRandom(11);
    const alarms = times(600, () => {
      const rows = times(100, (task) => ({ task, level: random() - random() })).flatMap(({ task, level }) =>
        times(2, () => ({ task, value: level + 0.2 * random() })),
      );
      const of = observe(rows);
      const slices = [3, 4, 7].map((count) => ({
        by: String(count),
        of,
        cells: times(count, (cell) => ({
          name: String(cell),
          filter: "",
          members: [...rows.keys()].filter((at) => rows[at].task % count === cell),
        })),
      }));
      return judgeSlices(of, slices, "").slices.some(({ cells }) => cells.some((cell) => cell.standsOut));
    }).filter(Boolean).length;
    expect(alarms / 600).toBeLessThan(0.065);
  });

  test("are not made by a small cell that happens to pass every task", () => {
    const random = seededRandom(3);
    const trials = 400;
    const tables = times(trials, () => {
      const of = observe(times(200, (task) => ({ task, value: Number(random() < 0.9) })));
      const all = [...of.tasks];
      const cells = [all.slice(0, 12), all.slice(12, 24), all.slice(24)].map((members) => ({
        name: "",
        filter: "",
        members,
      }));
      return judgeSlices(of, [{ by: "", of, cells }], "").slices[0].cells;
    });
    const share = (holds: (cells: (typeof tables)[0]) => boolean) => tables.filter(holds).length / trials;
    expect(share((cells) => cells.some((cell) => cell.standsOut))).toBeLessThan(0.05);
    expect(share(([{ interval }]) => interval![0] <= 0.9 && 0.9 <= interval![1])).toBeGreaterThan(0.95);
  });

  test("never pool the environments of one file", async () => {
    const rows = [1, 100].map((score, id) => ({
      ...episode(id, { score }),
      env: { id: ["math", "code"][id] },
    }));
    const tables = await findWeakSpots([await openEpisodes(rows)], {}, signal);
    expect(tables.map(({ overall }) => [overall.filter, overall.value])).toEqual([
      ["env:code model:example/tiny", 100],
      ["env:math model:example/tiny", 1],
    ]);
  });

  test("have no interval under 10 tasks, however often they are repeated", async () => {
    const { cells } = (await tableOf(56, 0.4, 3)).slices.find(({ by }) => by === "stop condition")!;
    expect(cells.map(({ tasks, attempts, interval }) => [tasks, attempts, interval !== null])).toEqual([
      ...times(2, () => [10, 30, true]),
      ...times(4, () => [9, 27, false]),
    ]);
    expect(cells[2]!.standsOut).toBeNull();
  });

  test("of a duel add up to its margin, and each filter lists its cell", async () => {
    const runs = await openDuels("e5000001");
    const [{ overall, slices }] = (await findWeakSpots(runs, {}, signal)) as [any];
    const margin = EXPECTED[runId("e5000001")].win_margin;
    expect(overall).toMatchObject({
      attempts: 9,
      tasks: 5,
      value: expect.closeTo(margin, 5),
      interval: null,
    });
    for (const name of ["source", "phase", "length"]) {
      const { cells } = slices.find(({ by }: any) => by === name);
      expect(cells.reduce((total: number, cell: any) => total + cell.contribution, 0)).toBeCloseTo(margin, 5);
    }
    for (const { filter, attempts } of slices.flatMap(({ cells }: any) => cells)) {
      const found = [];
      for await (const match of searchRun(runs[0]!, parseQuery(filter), signal)) found.push(match);
      expect(found, filter).toHaveLength(attempts);
    }
  });

  test("group the questions that both sides fail by their text", async () => {
    const folder = copyRun("e5000001");
    editRows(join(folder, SCORING), (rows) => {
      for (const [at, row] of rows.slice(0, 3).entries()) {
        row.questions[at].text = "Is it planted?";
        const { id } = row.questions[at];
        for (const { side, scores, answers } of row.judge_results)
          [scores[id], answers[id]] = at === 2 && side === "challenger" ? [1, "T"] : [0, "A"];
      }
      rows[0].questions.push(rows[0].questions[0]);
    });
    const [table] = await findWeakSpots([await openRun(folder)], {}, signal);
    expect(table!.questions.find(({ key }) => key === "both_fail")!.failed).toContainEqual(
      expect.objectContaining({ text: "Is it planted?", failed: 2, asked: 3 }),
    );
  });

  test("never pool eras, and the history marks where one begins", async () => {
    const runs = await openDuels("e5000002", "d4000001", "c3000001", "e5000001");
    const tables = await findWeakSpots(runs, {}, signal);
    const scored = (start: string): number => EXPECTED[runId(start)].valid_turns;
    expect(tables.map(({ title, runs: count, overall }) => [title, count, overall.attempts])).toEqual([
      ["graded era", 2, scored("e5000001") + scored("e5000002")],
      ["milestone era", 1, scored("d4000001")],
      ["tag-weighted era", 1, scored("c3000001")],
    ]);
    // Only a pull records when a run was made.
    const dated = runs.map((run, at) =>
      withOverview(run, ({ card }) => ({
        card: { ...card, time: `2026-08-0${[4, 2, 1, 3][at]}T00:00:00Z` },
      })),
    );
    expect(historyOf(dated).map(({ id, change }) => [id.slice(0, 8), change])).toEqual([
      ["c3000001", null],
      ["d4000001", expect.stringContaining("milestone era")],
      ["e5000001", expect.stringContaining("graded era")],
      ["e5000002", null],
    ]);
  });
});

describe("missing rollouts", () => {
  const context = { signal, progress: () => undefined, log: () => undefined };

  test("a rollout that failed before any agent ran is counted as a failure, and not in the mean", async () => {
    const dead = { ok: false, traces: [], errors: [{ type: "SandboxError", message: "No capacity." }] };
    const paths = [writeEpisodes([episode(0), { ...episode(1), ...dead }, episode(2), episode(3)])];
    expect((await countRuns({ paths, filter: "flag:failed" }, context)).groups).toMatchObject([
      { side: "agent", rollouts: 4, matches: 1, mean: 1 },
    ]);
    expect((await countRuns({ paths, by: "error" }, context)).groups).toMatchObject([
      { key: "SandboxError", rollouts: 1, mean: null },
      { key: null, rollouts: 3, mean: 1 },
    ]);
    const run = await openRun(paths[0]);
    const failures = [];
    for await (const match of searchRun(run, parseQuery("flag:failed"), signal))
      failures.push(...foundIn(run, match).map(({ failure }) => failure));
    expect(failures).toEqual([expect.stringContaining("No capacity.")]);
  });

  test("check names an unfinished run, even if its stored average matches", async () => {
    const metadata = {
      env_id: "sums",
      model: "tiny",
      num_examples: 4,
      rollouts_per_example: 1,
      avg_reward: 1,
    };
    const paths = [writeV0([v0Row(0), v0Row(1)], undefined, metadata)];
    const onUnreadable = (message: string) => expect.fail(message);
    expect((await checkJob({ paths, limits: healthLimits(), onUnreadable }, context)).unfinished).toEqual([
      expect.stringContaining("has 2 of the 4 rollouts"),
    ]);
  });
});

test("tasks that all score the same get Clopper and Pearson's interval, or none on an unknown scale", () => {
  const intervalOf = (score: number) =>
    scoreInterval(Array<number>(10).fill(score * 4), Array<number>(10).fill(4), score, score).interval;
  expect(intervalOf(0)).toEqual([0, expect.closeTo(0.3085, 4)]);
  expect(intervalOf(1)).toEqual([expect.closeTo(0.6915, 4), 1]);
  expect(intervalOf(0.1)).toEqual([expect.closeTo(0.0692, 4), expect.closeTo(0.3776, 4)]);
  expect(intervalOf(-1.1)).toBeNull();
});
