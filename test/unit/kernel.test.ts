import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { setFlagsFromString } from "node:v8";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ROOT } from "../../scripts/lib/project";
import { dumpPath } from "../../src/core/replay/inputs/dump";
import { scoreArms } from "../../src/core/replay/kl/arms";
import { correctRows, loadBatch, scoreRounds } from "../../src/core/replay/kl/batch";
import { Kernel } from "../../src/core/replay/kl/kernel";
import { allocateMemory, batchCapacity, SLICE_ROWS } from "../../src/core/replay/kl/memory";
import { rowMajorStrides } from "../../src/lib/formats/tensor";
import { currentVersion } from "../../src/lib/io/range-file";
import { mean } from "../../src/lib/stats/basic";
import { seededRandom } from "../../src/lib/stats/random";
import { ThreadPool } from "../../src/lib/thread-pool";
import { tempFolder, write } from "../support/files";
import { CASES } from "../support/replay";

const built = (name: string) => readFileSync(join(ROOT, "dist", "chunks", `${name}.wasm`));
// Node 20 has relaxed SIMD behind a flag.
if (!WebAssembly.validate(built("replay-fma"))) setFlagsFromString("--experimental-wasm-relaxed-simd");
const scratch = join(tempFolder(), "tensors");

type Teacher = { ids: number[]; logProbabilities: number[]; tail: number };

interface Problem {
  embed: Float32Array[];
  head: Float32Array[];
  drafts: { token: number; logits: Float32Array | Float64Array; teacher: Teacher }[];
}

/** The definition, in float64 and with no care for speed. */
function oracle({ embed, head, drafts }: Problem) {
  const logSumExp = (values: number[]) => {
    const most = values.reduce((one, other) => Math.max(one, other));
    return most + Math.log(values.reduce((total, value) => total + Math.exp(value - most), 0));
  };
  return drafts.map(({ token, logits, teacher }) => {
    const z = head.map(
      (row, id) =>
        logits[id] + row.reduce((total, weight, column) => total + weight * embed[token][column], 0),
    );
    const masses = [...teacher.logProbabilities.map(Math.exp), teacher.tail];
    const buckets = [
      ...teacher.ids.map((id) => z[id]),
      logSumExp(z.filter((_, id) => !teacher.ids.includes(id))),
    ];
    const total = logSumExp(z);
    return masses.reduce(
      (kl, mass, at) => (mass === 0 ? kl : kl + mass * (Math.log(mass) - buckets[at] + total)),
      0,
    );
  });
}

/** Writes the tables, the teachers and the logits to one file, a row for each draft. */
function store({ embed, head, drafts }: Problem, transposed = false) {
  const pieces: Buffer[] = [];
  const put = (rows: (Float32Array | Float64Array | Int32Array)[]) => {
    const start = pieces.reduce((total, piece) => total + piece.length, 0);
    pieces.push(Buffer.concat(rows.map((row) => Buffer.from(row.buffer))));
    const shape = [rows.length, rows[0].length];
    const dtype = rows[0] instanceof Float64Array ? ("float64" as const) : ("float32" as const);
    return { dtype, shape, strides: rowMajorStrides(shape), start };
  };
  const [embedView, headView, logitsView] = [embed, head, drafts.map(({ logits }) => logits)].map(put);
  if (transposed) {
    const { start } = put(Array.from(head[0], (_, column) => Float32Array.from(head, (row) => row[column])));
    Object.assign(headView, { start, strides: [1, head.length] });
  }
  const teacher = {
    width: drafts[0].teacher.ids.length,
    ids: put(drafts.map(({ teacher }) => Int32Array.from(teacher.ids))).start,
    logProbabilities: put(drafts.map(({ teacher }) => Float32Array.from(teacher.logProbabilities))).start,
    tails: put(drafts.map(({ teacher }) => Float32Array.of(teacher.tail))).start,
  };
  const file = currentVersion(write(scratch, Buffer.concat(pieces)));
  return {
    size: { vocabulary: head.length, rank: head[0].length },
    embed: { file, view: embedView },
    head: { file, view: headView },
    logits: { file, view: logitsView },
    teacher: { file, ...teacher },
  };
}

/** Through files and the kernel, as threads do it. Consecutive calls go to the next of `threads`. */
function scoreWith(
  module: WebAssembly.Module,
  problem: Problem,
  { strassen = false, threads = 1, transposed = false } = {},
) {
  const { size, embed, head, logits, teacher } = store(problem, transposed);
  const memory = allocateMemory([size], threads);
  // What an earlier arm left there must not matter.
  new Float32Array(memory.buffer, 0, Math.min(memory.buffer.byteLength / 4, 4e6)).fill(NaN);
  let calls = 0;
  const kernel = () => new Kernel({ ...size, module, memory, thread: calls++ % threads });
  const tokens = problem.drafts.map(({ token }) => token);
  const rows = [...problem.head.keys()].slice(0, SLICE_ROWS);
  const batch = loadBatch(kernel(), { embed, tokens, trial: strassen ? { head, rows } : null });
  const step = SLICE_ROWS * (threads === 1 ? 20 : threads);
  for (let first = Math.floor((size.vocabulary - 1) / step) * step; first >= 0; first -= step)
    correctRows(kernel(), { head, batch, first, count: Math.min(step, size.vocabulary - first) });
  const round = { logits, teacher, teacherRow: 0, slots: tokens.map((_, slot) => slot) };
  return scoreRounds(kernel(), [round])[0] as number[];
}

function gapsBetween(actual: ArrayLike<number>, wanted: number[]) {
  expect(actual).toHaveLength(wanted.length);
  return wanted.map((kl, at) => actual[at] - kl);
}

const largest = (gaps: number[]) => Math.max(...gaps.map(Math.abs));

function randomProblem(seed: number, vocabulary: number, rank: number, count: number, spread = 8): Problem {
  const random = seededRandom(seed);
  const floats = (length: number, scale: number, shift = 0) =>
    Float32Array.from({ length }, () => shift + scale * (random() - 0.5));
  return {
    embed: Array.from({ length: count }, () => floats(rank, 3)),
    head: Array.from({ length: vocabulary }, () => floats(rank, 6 / Math.sqrt(rank))),
    drafts: Array.from({ length: count }, (_, token) => ({
      token,
      logits: floats(vocabulary, spread, 10),
      teacher: {
        ids: [0, 0, 0].map(() => Math.floor(random() * vocabulary)),
        logProbabilities: [-0.7, -1.6, -2.3].map(Math.fround),
        tail: Math.fround(0.2),
      },
    })),
  };
}

describe.each(["replay", "replay-fma"])("%s.wasm", (name) => {
  const module = new WebAssembly.Module(built(name));
  const product = (problem: Problem, options = {}) => scoreWith(module, problem, options);
  const largestGap = (problem: Problem, options = {}) =>
    largest(gapsBetween(product(problem, options), oracle(problem)));

  test.each([false, true])(
    "agrees with the oracle, whatever the sizes are multiples of (Strassen: %s)",
    (strassen) => {
      const sizes = [
        fc.nat(),
        fc.integer({ min: 4, max: 600 }),
        fc.integer({ min: 1, max: 19 }),
        fc.integer({ min: 1, max: 40 }),
      ] as const;
      fc.assert(
        fc.property(...sizes, (...size) => largestGap(randomProblem(...size), { strassen }) < 4e-6),
        { numRuns: 60 },
      );
    },
  );

  test("agrees with the oracle at the real vocabulary, at the real rank, and on logits far apart", () => {
    expect(largestGap(randomProblem(1, 129_280, 3, 3))).toBeLessThan(2e-6);
    expect(largestGap(randomProblem(2, 700, 256, 7))).toBeLessThan(4e-6);
    expect(largestGap(randomProblem(3, 5000, 2, 5, 150))).toBeLessThan(2e-5);
  });

  test.each([
    ["rise all along the row", (id: number) => id / 50],
    ["fall all along the row", (id: number) => -id / 50],
    ["are masked in the first blocks", (id: number) => (id < 5000 ? -Infinity : id % 7)],
    ["are masked with the lowest float", (id: number) => (id < 5000 ? -3.4028234e38 : id % 7)],
    ["have one spike at the end", (id: number) => (id === 8990 ? 60 : id % 7)],
  ])("agrees with the oracle on logits that %s", (_, logitOf) => {
    const problem = randomProblem(5, 9001, 3, 1);
    problem.drafts[0].logits = Float32Array.from({ length: 9001 }, (_, id) => logitOf(id));
    problem.drafts[0].teacher.ids = [8000, 8500, 9000];
    expect(largestGap(problem)).toBeLessThan(2e-5);
  });

  test.each([NaN, Infinity])("does not lose a logit of %s, wherever it is", (value) => {
    for (const id of [0, 5, 2048, 9000]) {
      const problem = randomProblem(6, 9001, 3, 1);
      problem.drafts[0].logits[id] = value;
      expect(product(problem)).toEqual([NaN]);
    }
  });

  test("the plain product gives the same bits wherever in a batch, and on whichever thread, a token is", () => {
    const problem = randomProblem(4, 333, 37, 32);
    const some = problem.drafts.slice(5, 12).reverse();
    expect(product({ ...problem, drafts: some }, { threads: 3 })).toEqual(
      product(problem).slice(5, 12).reverse(),
    );
  });

  describe("Strassen's algorithm", () => {
    const strassen = { strassen: true };
    const withNorm = (norm: number) => (row: Float32Array) => {
      const scale = norm / Math.hypot(...row);
      return row.map((value) => value * scale);
    };

    test("rounds differently from the plain product, but the same on any number of threads", () => {
      const problem = randomProblem(7, 1000, 37, 40);
      expect(product(problem, strassen)).not.toEqual(product(problem));
      expect(product(problem, { ...strassen, threads: 3 })).toEqual(product(problem, strassen));
    });

    test("stays within the tolerances at the real rank, with corrections of about 3 and the fewest tokens", () => {
      const problem = randomProblem(8, 256, 256, 256);
      problem.embed = problem.embed.map(withNorm(16));
      problem.head = problem.head.map(withNorm(3));
      const values = product(problem, strassen);
      expect(values).not.toEqual(product(problem));
      const gaps = gapsBetween(values, oracle(problem));
      const means = [0, 1, 2, 3, 4].map((position) => mean(gaps.filter((_, at) => at % 5 === position))!);
      expect(largest(gaps)).toBeLessThan(2e-5);
      expect(largest(means)).toBeLessThan(2e-6);
    });

    test.each([
      [[3], [131]],
      [
        [3, 67],
        [131, 195],
      ],
    ])("does not multiply the embeddings' large columns %j with the head's %j", (inEmbed, inHead) => {
      const problem = randomProblem(12, 256, 256, 128);
      problem.embed = problem.embed.map(withNorm(5));
      for (const row of problem.embed) for (const column of inEmbed) row[column] = 7.3;
      for (const row of problem.head) for (const column of inHead) row[column] = 4.2;
      expect(largestGap(problem, strassen)).toBeLessThan(2e-5);
    });

    test("gives the same bits for a head that is stored transposed", () => {
      const problem = randomProblem(13, 5001, 7, 20);
      expect(product(problem, { ...strassen, transposed: true })).toEqual(product(problem, strassen));
    });

    test("does not spread the error of one huge row of the head to other rows", () => {
      const problem = randomProblem(9, 300, 64, 32);
      // The trial does not reach this row.
      problem.head[133] = withNorm(1e5)(problem.head[133]);
      for (const { logits, teacher } of problem.drafts) {
        logits[133] = -Infinity;
        teacher.ids = [141, 149, 157];
      }
      expect(largestGap(problem, strassen)).toBeLessThan(4e-6);
    });

    test.each([1e5, Infinity, NaN])(
      "does not spread an embedding with a norm of %s to other tokens",
      (norm) => {
        const problem = randomProblem(10, 300, 64, 32);
        problem.embed[17] = withNorm(norm)(problem.embed[17]);
        const gaps = gapsBetween(product(problem, strassen), oracle(problem));
        expect(largest(gaps.toSpliced(17, 1))).toBeLessThan(4e-6);
      },
    );
  });

  describe.each([
    ["float64 logits", Float64Array, 1e-12],
    ["float32 logits", Float32Array, 2e-7],
  ] as const)("bucket KL on %s", (_, Logits, tolerance) => {
    test.each<any>(CASES.bucket_kl)("$name", ({ logits, ids, lp, tail, expected, refused }) => {
      const drafts = [
        { token: 0, logits: Logits.from(logits), teacher: { ids, logProbabilities: lp, tail } },
      ];
      const kl = () =>
        product({ embed: [Float32Array.of(0)], head: logits.map(() => Float32Array.of(1)), drafts })[0];
      if (refused) expect(kl).toThrow("not in the drafter's vocabulary");
      else if (Number.isFinite(expected)) expect(Math.abs(kl() - expected)).toBeLessThan(tolerance);
      // Scoring refuses whatever is not finite.
      else expect(Number.isFinite(kl())).toBe(false);
    });
  });
});

test("a split with several batches of tokens agrees with the oracle, the same on any number of threads", async () => {
  const roundCount = 240;
  const problem = randomProblem(11, 900, 10, roundCount * 5);
  // Every other token is one of three common ones, and the rest are all different.
  for (const [at, draft] of problem.drafts.entries()) draft.token = at % 2 ? at % 3 : 3 + at / 2;
  const { size, embed, head, logits, teacher } = store(problem);
  expect(new Set(problem.drafts.map(({ token }) => token)).size).toBeGreaterThan(batchCapacity(size));
  const folder = tempFolder();
  const tokens = Int32Array.of(0, ...problem.drafts.map(({ token }) => token));
  const sequence = {
    tokens,
    teacher,
    promptLength: 2,
    firstTeacherRow: 0,
    number: 0,
    folders: { candidate: folder },
  };
  const rounds = Array.from({ length: roundCount }, (_, round) => {
    const block = round * 5;
    const rows = problem.drafts.slice(block, block + 5).map((draft) => Buffer.from(draft.logits.buffer));
    const { stamp } = currentVersion(write(dumpPath(folder, block, 0), Buffer.concat(rows)));
    return { sequence, block, candidate: { stamp, view: { ...logits.view, shape: [5, 900], start: 0 } } };
  });
  const score = async (threads: number) => {
    const pool = new ThreadPool(pathToFileURL(join(ROOT, "dist", "chunks", "scoring-thread.js")), threads);
    const arms = new Map([["candidate" as const, { ...size, embed, head }]]);
    const progress: number[] = [];
    const module = new WebAssembly.Module(built("replay"));
    const scores = await scoreArms({ pool } as any, module, rounds as any, arms, (done) =>
      progress.push(done),
    ).finally(() => pool.close());
    expect(progress.at(-1)).toBeCloseTo(1, 10);
    return scores.get("candidate")!;
  };
  const values = await score(1);
  expect(largest(gapsBetween(values, oracle(problem)))).toBeLessThan(4e-6);
  expect(await score(3)).toEqual(values);
});
