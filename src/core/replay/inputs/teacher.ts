import type { FileVersion, RangeFile } from "../../../lib/io/range-file";

/** What the target predicted for one position: its likeliest tokens, and the mass of all the rest. */
export interface Teacher {
  ids: Int32Array;
  logProbabilities: Float32Array;
  tail: number;
}

/** Where a shard stores `top_ids`, `top_lp` and `resid`, as byte offsets. `checkShard` has checked their types. */
export interface TeacherTable {
  file: FileVersion;
  /** The tokens in a row. */
  width: number;
  ids: number;
  logProbabilities: number;
  tails: number;
}

/** The teacher at each of `count` consecutive rows. */
export function readTeachers(file: RangeFile, table: TeacherTable, first: number, count: number): Teacher[] {
  const { width } = table;
  const read = (start: number, rowBytes: number): ArrayBufferLike =>
    file.read(start + first * rowBytes, count * rowBytes).buffer;
  const ids = new Int32Array(read(table.ids, width * 4));
  const logProbabilities = new Float32Array(read(table.logProbabilities, width * 4));
  return Array.from(new Float32Array(read(table.tails, 4)), (tail, row) => ({
    ids: ids.subarray(row * width, (row + 1) * width),
    logProbabilities: logProbabilities.subarray(row * width, (row + 1) * width),
    tail,
  }));
}
