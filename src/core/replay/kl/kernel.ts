import { elementCount, isContiguous, readTensor, type TensorView } from "../../../lib/formats/tensor";
import type { RangeFile } from "../../../lib/io/range-file";
import { type Dimensions, type Layout, layOut, MAX_READ_ROWS } from "./memory";

export interface KernelSpace extends Dimensions {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  thread: number;
}

// The log-sum-exp repeats a block when the block raises the running maximum, so blocks are small.
const BLOCK_LOGITS = 2048;
const LOWEST_FLOAT32 = -3.4028234663852886e38;

/** The functions of `kernel/replay.ts`, which describes their parameters. */
interface KernelExports {
  widenBfloats(from: number, to: number, count: number): void;
  transpose(from: number, rowCount: number, rank: number, depth: number, to: number): void;
  largestColumnNorm(matrix: number, rowCount: number, columnCount: number): number;
  multiplyTiles(
    tile: number,
    tileStep: number,
    panels: number,
    count: number,
    depth: number,
    out: number,
    outStep: number,
    outRowBytes: number,
  ): void;
  splitEmbeddings(from: number, count: number, rows: number, rowBytes: number, to: number): void;
  splitHead(from: number, count: number, rows: number, rowBytes: number, to: number): void;
  joinProducts(
    from: number,
    count: number,
    rows: number,
    rowBytes: number,
    to: number,
    toRowBytes: number,
  ): void;
  prefetchResult(to: number, rows: number, rowBytes: number, toRowBytes: number): void;
  findMax(logits: number, corrections: number, count: number): number;
  sumExponentials(logits: number, corrections: number, count: number, shift: number): number;
}

/** One thread's view of the memory, and the kernel's functions on it. */
export class Kernel {
  readonly vocabulary: number;
  readonly rank: number;
  readonly at: Layout;
  readonly functions: KernelExports;
  /** Where the caller puts rows of the head, or embeddings, one after another. */
  readonly rows: Float32Array;
  /** Where the caller puts one row of base logits. */
  readonly logits: Float32Array;
  private readonly memory: WebAssembly.Memory;

  constructor(space: KernelSpace) {
    ({ vocabulary: this.vocabulary, rank: this.rank, memory: this.memory } = space);
    this.at = layOut(space, space.thread);
    this.functions = new WebAssembly.Instance(space.module, { env: { memory: space.memory } })
      .exports as KernelExports;
    this.rows = this.floats(this.at.rows, MAX_READ_ROWS * this.rank);
    this.logits = this.floats(this.at.logits, this.at.width);
  }

  /** The correction of the token at this index in the batch. */
  correction(slot: number): Float32Array {
    return this.floats(this.at.corrections + slot * this.at.width * 4, this.vocabulary);
  }

  /** The log-sum-exp of `logits` plus a token's correction, in one pass with a running maximum. */
  logSumExp(slot: number): number {
    const { at, functions } = this;
    this.logits.fill(-Infinity, this.vocabulary);
    // Not -Infinity, which would turn a logit of -Infinity into NaN.
    let shift = LOWEST_FLOAT32;
    let sum = 0;
    for (let first = 0; first < at.width; first += BLOCK_LOGITS) {
      const logits = at.logits + first * 4;
      const corrections = at.corrections + (slot * at.width + first) * 4;
      const count = Math.min(BLOCK_LOGITS, at.width - first);
      let part = functions.sumExponentials(logits, corrections, count, shift);
      if (part === Infinity) {
        const most = functions.findMax(logits, corrections, count);
        sum *= Math.exp(shift - most);
        shift = most;
        part = functions.sumExponentials(logits, corrections, count, shift);
      }
      sum += part;
    }
    // The largest logit adds at least 1. A smaller sum is only the clamped terms of logits that are all -Infinity.
    return sum < 0.5 ? -Infinity : shift + Math.log(sum);
  }

  /** Reads a tensor into `target`, which is in this kernel's memory. */
  read(file: RangeFile, view: TensorView, target: Float32Array): void {
    const count = elementCount(view.shape);
    if (view.dtype !== "bfloat16" || !isContiguous(view) || count % 8 !== 0)
      return readTensor(file, view, target);
    const stored = new Uint8Array(target.buffer, target.byteOffset + count * 2, count * 2);
    file.readInto(stored, view.start);
    this.functions.widenBfloats(stored.byteOffset, target.byteOffset, count);
  }

  private floats(offset: number, count: number): Float32Array {
    return new Float32Array(this.memory.buffer, offset, count);
  }
}
