import { UserError } from "../../../lib/errors";
import type { ThreadPool } from "../../../lib/thread-pool";
import type { MarkovTables } from "../inputs/weights";
import { type Arm, logitsOf, type Round } from "../score/walk";
import { DRAFTS } from "../splits";
import type { ThreadApi } from "../threads/protocol";
import type { Threads } from "../threads/threads";
import type { Batch, RoundDrafts } from "./batch";
import type { KernelSpace } from "./kernel";
import { allocateMemory, batchCapacity, BLOCK_TOKENS, roundUp, SLICE_ROWS } from "./memory";

/** With fewer distinct tokens, a mean has too few terms to average out the rounding error of Strassen's algorithm. */
const MIN_STRASSEN_TOKENS = 256;
// The matrix product takes about as long for each token as reading and summing this many rows of logits.
const PROGRESS_PER_TOKEN = 8;
const SLICES_PER_CALL = { min: 4, max: 256 };
const ROUNDS_PER_CALL = { min: 4, max: 128 };

interface ArmScoring {
  pool: ThreadPool<ThreadApi>;
  arm: Arm;
  tables: MarkovTables;
  spaceOf: (thread: number) => KernelSpace;
  /** Reports work done, counted in drafts. */
  advance: (drafts: number) => void;
}

/**
 * The KL of every draft, round after round, for each of these arms. A draft's correction depends only on the token
 * before it, so each distinct token's is computed once. The threads share one batch of tokens at a time: they compute
 * its corrections, and then score the drafts that need them.
 */
export async function scoreArms(
  { pool }: Threads,
  module: WebAssembly.Module,
  rounds: Round[],
  arms: Map<Arm, MarkovTables>,
  onProgress: (fraction: number) => void,
): Promise<Map<Arm, Float64Array>> {
  const memory = allocateMemory([...arms.values()], pool.size);
  const tokens = tokensByFrequency(rounds);
  const total = arms.size * (tokens.length * PROGRESS_PER_TOKEN + rounds.length * DRAFTS);
  let done = 0;
  const advance = (drafts: number): void => onProgress((done += drafts) / total);
  const scores = new Map<Arm, Float64Array>();

  for (const [arm, tables] of arms) {
    const { embed, head, vocabulary, rank } = tables;
    const spaceOf = (thread: number): KernelSpace => ({ module, memory, thread, vocabulary, rank });
    const scoring = { pool, arm, tables, spaceOf, advance };
    const kl = new Float64Array(rounds.length * DRAFTS).fill(NaN);
    // The common tokens' rows decide most of a KL.
    const trial = tokens.length < MIN_STRASSEN_TOKENS ? null : { head, rows: tokens.slice(0, SLICE_ROWS) };
    for (const batch of planBatches(rounds, tokens, batchCapacity(tables))) {
      await correctBatch(scoring, { embed, tokens: batch.tokens, trial });
      await scoreBatch(scoring, batch, kl);
    }
    assertFinite(rounds, arm, kl);
    scores.set(arm, kl);
  }
  return scores;
}

function previousTokens({ sequence, block }: Round): Int32Array {
  return sequence.tokens.subarray(block + 1, block + 1 + DRAFTS);
}

/** With the common tokens in one batch, a dump is opened fewer times. */
function tokensByFrequency(rounds: Round[]): number[] {
  const counts = new Map<number, number>();
  for (const round of rounds)
    for (const token of previousTokens(round)) counts.set(token, (counts.get(token) ?? 0) + 1);
  return [...counts].sort(([, one], [, other]) => other - one).map(([token]) => token);
}

interface PlannedBatch {
  tokens: number[];
  /** The rounds that have one of the tokens, by their index in the split. */
  rounds: Map<number, Round>;
}

function planBatches(rounds: Round[], tokens: number[], capacity: number): PlannedBatch[] {
  const count = Math.ceil(tokens.length / capacity);
  const size = roundUp(tokens.length / count, BLOCK_TOKENS);
  const batches = Array.from({ length: count }, (_, at) => ({
    tokens: tokens.slice(at * size, (at + 1) * size),
    rounds: new Map<number, Round>(),
  }));
  const batchOf = new Map(batches.flatMap((batch) => batch.tokens.map((token) => [token, batch])));
  for (const [index, round] of rounds.entries())
    for (const token of previousTokens(round)) batchOf.get(token)?.rounds.set(index, round);
  return batches;
}

async function correctBatch(
  { pool, tables: { head, vocabulary }, spaceOf, advance }: ArmScoring,
  request: Batch,
): Promise<void> {
  const batch = await pool.use(({ call, index }) => call("loadBatch", { ...request, space: spaceOf(index) }));
  await pool.forEachRange(
    Math.ceil(vocabulary / SLICE_ROWS),
    SLICES_PER_CALL,
    async ({ call, index }, from, to) => {
      const first = from * SLICE_ROWS;
      const count = Math.min(to * SLICE_ROWS, vocabulary) - first;
      await call("correctRows", { head, batch, first, count, space: spaceOf(index) });
      advance((batch.tokenCount * PROGRESS_PER_TOKEN * count) / vocabulary);
    },
  );
}

/** Fills in `kl` for the drafts whose previous token is one of `tokens`. */
async function scoreBatch(
  { pool, arm, spaceOf, advance }: ArmScoring,
  { tokens, rounds }: PlannedBatch,
  kl: Float64Array,
): Promise<void> {
  const slots = new Map(tokens.map((token, slot) => [token, slot]));
  const needed = [...rounds];
  await pool.forEachRange(needed.length, ROUNDS_PER_CALL, async ({ call, index }, from, to) => {
    const some = needed.slice(from, to);
    const drafts = some.map(([, round]) => describeRound(round, arm, slots));
    const values = await call("scoreRounds", { rounds: drafts, space: spaceOf(index) });
    let scored = 0;
    for (const [at, [number]] of some.entries()) {
      for (const [position, value] of (values[at] ?? []).entries()) {
        if (value === null) continue;
        kl[number * DRAFTS + position] = value;
        scored++;
      }
    }
    advance(scored);
  });
}

function describeRound(round: Round, arm: Arm, slots: Map<number, number>): RoundDrafts {
  const { teacher, firstTeacherRow, promptLength } = round.sequence;
  return {
    logits: logitsOf(round, arm),
    teacher,
    teacherRow: firstTeacherRow + round.block + 2 - promptLength,
    slots: Array.from(previousTokens(round), (token) => slots.get(token) ?? null),
  };
}

function assertFinite(rounds: Round[], arm: Arm, kl: Float64Array): void {
  const draft = kl.findIndex((value) => !Number.isFinite(value));
  const round = rounds[Math.floor(draft / DRAFTS)];
  if (!round) return;
  const cause = Number.isNaN(kl[draft])
    ? `base_logits or the ${arm}'s Markov tables contain a NaN or an infinity`
    : "base_logits is -inf where the target has mass";
  throw new UserError(
    `${logitsOf(round, arm).file.path}: The KL at position ${(draft % DRAFTS) + 1} of ${DRAFTS} is ${kl[draft] ?? NaN}: ${cause}. Write the dump again.`,
  );
}
