import { groupBy } from "../../../lib/collections";
import { isContiguous, readValues, slice, type TensorView } from "../../../lib/formats/tensor";
import { type FileVersion, type RangeFile, withFile } from "../../../lib/io/range-file";
import { readTeachers, type Teacher, type TeacherTable } from "../inputs/teacher";
import { bucketKl, type Buckets, bucketsOfRow, takeTop } from "./bucket-kl";
import type { Kernel } from "./kernel";
import { BLOCK_ROWS, BLOCK_TOKENS, MAX_READ_ROWS, roundUp, SLICE_ROWS } from "./memory";
import { type LoadedBatch, multiplySlice, packEmbeddings, passesTrial } from "./product";

/** One thread's share of a batch. It reads what it needs as it goes, so memory does not grow with the split. */

export interface StoredTensor {
  file: FileVersion;
  view: TensorView;
}

export interface HeadRows {
  head: StoredTensor;
  batch: LoadedBatch;
  /** A multiple of SLICE_ROWS. */
  first: number;
  count: number;
}

export interface Batch {
  embed: StoredTensor;
  /** Previous tokens. */
  tokens: number[];
  /** Up to SLICE_ROWS rows of the head to try Strassen's algorithm on, or null for the plain product. */
  trial: { head: StoredTensor; rows: number[] } | null;
}

/** The drafts of one round whose previous tokens are in the batch. */
export interface RoundDrafts {
  /** The round's rows of base logits. */
  logits: StoredTensor;
  teacher: TeacherTable;
  /** The teacher's row for the round's first draft. */
  teacherRow: number;
  /** For each position, the index of its previous token in the batch, or null if another batch has it. */
  slots: (number | null)[];
}

/** Leaves the tokens' embeddings in the shared memory. */
export function loadBatch(kernel: Kernel, { embed, tokens, trial }: Batch): LoadedBatch {
  let norm = 0;
  for (let first = 0; first < tokens.length; first += BLOCK_TOKENS) {
    gatherRows(kernel, embed, tokens.slice(first, first + BLOCK_TOKENS));
    norm = Math.max(norm, packEmbeddings(kernel, first / BLOCK_TOKENS));
  }
  const allowsStrassen =
    trial !== null && passesTrial(kernel, tokens.length, gatherRows(kernel, trial.head, trial.rows));
  return { tokenCount: tokens.length, norm, allowsStrassen };
}

/** Reads these rows of a table into `kernel.rows`, and returns their number with padding. */
function gatherRows(kernel: Kernel, table: StoredTensor, rows: number[]): number {
  withFile(table.file, (file) => {
    for (const [at, row] of rows.entries())
      kernel.read(file, slice(table.view, row, 1), kernel.rows.subarray(at * kernel.rank));
    file.assertUnchanged();
  });
  return padRows(kernel, rows.length);
}

function padRows({ rows, rank }: Kernel, count: number): number {
  const padded = roundUp(count, BLOCK_ROWS);
  rows.fill(0, count * rank, padded * rank);
  return padded;
}

/** Leaves the batch's corrections for these rows of the head in the shared memory, for `scoreRounds`. */
export function correctRows(kernel: Kernel, { head, batch, first, count }: HeadRows): void {
  const rowsPerRead = isContiguous(head.view) ? SLICE_ROWS : MAX_READ_ROWS;
  withFile(head.file, (file) => {
    for (let row = first; row < first + count; row += rowsPerRead) {
      const rows = Math.min(rowsPerRead, first + count - row);
      kernel.read(file, slice(head.view, row, rows), kernel.rows);
      const padded = padRows(kernel, rows);
      for (let from = 0; from < padded; from += SLICE_ROWS)
        multiplySlice(kernel, batch, {
          from,
          rowCount: Math.min(SLICE_ROWS, padded - from),
          column: row + from,
        });
    }
    file.assertUnchanged();
  });
}

/** The KL at each position of each round, or null where it has no slot. */
export function scoreRounds(kernel: Kernel, rounds: RoundDrafts[]): (number | null)[][] {
  const teachers = new Map<RoundDrafts, Teacher[]>();
  for (const [shard, own] of groupBy(rounds, ({ teacher }) => teacher.file)) {
    withFile(shard, (file) => {
      for (const round of own)
        teachers.set(round, readTeachers(file, round.teacher, round.teacherRow, round.slots.length));
    });
  }
  return rounds.map((round) =>
    withFile(round.logits.file, (file) =>
      (teachers.get(round) ?? []).map((teacher, position) => {
        const slot = round.slots[position] ?? null;
        if (slot === null) return null;
        const row = slice(round.logits.view, position, 1);
        return bucketKl(teacher, readBuckets(kernel, file, row, slot, teacher));
      }),
    ),
  );
}

function readBuckets(
  kernel: Kernel,
  file: RangeFile,
  row: TensorView,
  slot: number,
  teacher: Teacher,
): Buckets {
  const correction = kernel.correction(slot);
  if (row.dtype === "float64") {
    const logits = readValues(file, row).map((logit, id) => logit + (correction[id] ?? NaN));
    return bucketsOfRow(teacher, logits);
  }
  kernel.read(file, row, kernel.logits);
  const top = takeTop(teacher, kernel.logits.subarray(0, kernel.vocabulary));
  for (let rank = 0; rank < top.length; rank++)
    top[rank] = Math.fround((top[rank] ?? NaN) + (correction[teacher.ids[rank] ?? -1] ?? NaN));
  return { top, tail: kernel.logSumExp(slot) };
}
