import type { Kernel } from "./kernel";
import { BLOCK_ROWS, BLOCK_TOKENS, FACTORS_PER_BLOCK } from "./memory";

/**
 * The Markov corrections: a batch of embeddings times the head, a slice of the head at a time. No result depends on the
 * thread that computes it.
 *
 * Two levels of Strassen's algorithm save 15 of every 64 multiplications. They multiply sums of different rows and
 * columns, so a large value can add rounding error to unrelated results. Two checks fall back to the
 * plain product: a trial of both on a sample of the head finds large columns, and each slice's norms find large rows.
 */

// The other threads wait for the trial.
const TRIAL_TOKENS = 48;
/** The most that the two products may differ in the trial. One draft's KL must be right to 2e-5. */
const MAX_TRIAL_DIFFERENCE = 1.5e-5;
/** The limit on an embedding's norm times a head row's. At this size, even the plain product's KL can be off by 1.4e-5. */
const MAX_NORM_PRODUCT = 100;

const TILE_TOKENS = 4;
const PANEL_ROWS = 8;

export interface LoadedBatch {
  tokenCount: number;
  /** The largest norm of an embedding. */
  norm: number;
  allowsStrassen: boolean;
}

/** Rows of the head in `kernel.rows`, and the first of the corrections' columns that they give. */
export interface Slice {
  /** The index in `kernel.rows` of the first row. */
  from: number;
  /** A multiple of BLOCK_ROWS, and at most SLICE_ROWS. */
  rowCount: number;
  column: number;
}

/** Makes the first rows of `kernel.rows` this block of the batch's embeddings, and returns their largest norm. */
export function packEmbeddings({ at, functions, rank }: Kernel, block: number): number {
  const { depth } = at;
  for (let token = 0; token < BLOCK_TOKENS; token += TILE_TOKENS) {
    const tile = at.tiles + (block * BLOCK_TOKENS + token) * depth * 4;
    functions.transpose(at.rows + token * rank * 4, TILE_TOKENS, rank, depth, tile);
  }
  const factors = at.tileFactors + block * FACTORS_PER_BLOCK * (depth / 4) * TILE_TOKENS * 4;
  functions.transpose(at.rows, BLOCK_TOKENS, rank, depth, at.block);
  functions.splitEmbeddings(at.block, 1, depth / 2, 2 * TILE_TOKENS * 4, at.betweenLevels);
  functions.splitEmbeddings(at.betweenLevels, 7, depth / 4, TILE_TOKENS * 4, factors);
  return functions.largestColumnNorm(at.block, depth, BLOCK_TOKENS);
}

/** Whether both algorithms give nearly the same for the first `rowCount` of `kernel.rows`. Overwrites corrections. */
export function passesTrial(kernel: Kernel, batchTokens: number, rowCount: number): boolean {
  const tokenCount = Math.min(batchTokens, TRIAL_TOKENS);
  const slice = { from: 0, rowCount, column: 0 };
  multiplyPlainly(kernel, tokenCount, slice);
  const plain = Array.from({ length: tokenCount }, (_, slot) => kernel.correction(slot).slice(0, rowCount));
  splitSlice(kernel, slice);
  multiplyFactors(kernel, tokenCount, slice);
  return plain.every((values, slot) => {
    const others = kernel.correction(slot);
    return values.every((value, row) => Math.abs(value - (others[row] ?? NaN)) <= MAX_TRIAL_DIFFERENCE);
  });
}

export function multiplySlice(kernel: Kernel, batch: LoadedBatch, slice: Slice): void {
  // A NaN fails this comparison too.
  if (batch.allowsStrassen && batch.norm * splitSlice(kernel, slice) <= MAX_NORM_PRODUCT)
    multiplyFactors(kernel, batch.tokenCount, slice);
  else multiplyPlainly(kernel, batch.tokenCount, slice);
}

/** Prepares the slice for `multiplyFactors`, and returns the largest norm of a row. */
function splitSlice({ at, functions, rank }: Kernel, { from, rowCount }: Slice): number {
  const { depth } = at;
  const factorsBytes = FACTORS_PER_BLOCK * (depth / 4) * PANEL_ROWS * 4;
  let norm = 0;
  for (let row = 0, factors = at.panels; row < rowCount; row += BLOCK_ROWS, factors += factorsBytes) {
    functions.transpose(at.rows + (from + row) * rank * 4, BLOCK_ROWS, rank, depth, at.block);
    norm = Math.max(norm, functions.largestColumnNorm(at.block, depth, BLOCK_ROWS));
    functions.splitHead(at.block, 1, depth / 2, 2 * PANEL_ROWS * 4, at.betweenLevels);
    functions.splitHead(at.betweenLevels, 7, depth / 4, PANEL_ROWS * 4, factors);
  }
  return norm;
}

function multiplyFactors({ at, functions }: Kernel, tokenCount: number, { rowCount, column }: Slice): void {
  const depth = at.depth / 4;
  const tileBytes = depth * TILE_TOKENS * 4;
  const productRowBytes = PANEL_ROWS * 4;
  const productBytes = TILE_TOKENS * productRowBytes;
  const outRowBytes = at.width * 4;
  for (let token = 0; token < tokenCount; token += BLOCK_TOKENS) {
    const tiles = at.tileFactors + (token / BLOCK_TOKENS) * FACTORS_PER_BLOCK * tileBytes;
    for (let row = 0; row < rowCount; row += BLOCK_ROWS) {
      const panels = at.panels + (row / BLOCK_ROWS) * FACTORS_PER_BLOCK * depth * PANEL_ROWS * 4;
      const out = at.corrections + token * outRowBytes + (column + row) * 4;
      functions.prefetchResult(out, BLOCK_TOKENS, BLOCK_ROWS * 4, outRowBytes);
      functions.multiplyTiles(
        tiles,
        tileBytes,
        panels,
        FACTORS_PER_BLOCK,
        depth,
        at.products,
        productBytes,
        productRowBytes,
      );
      functions.joinProducts(
        at.products,
        7,
        TILE_TOKENS,
        productRowBytes,
        at.betweenLevels,
        2 * productRowBytes,
      );
      functions.joinProducts(at.betweenLevels, 1, 2 * TILE_TOKENS, 2 * productRowBytes, out, outRowBytes);
    }
  }
}

function multiplyPlainly(
  { at, functions, rank }: Kernel,
  tokenCount: number,
  { from, rowCount, column }: Slice,
): void {
  const { depth } = at;
  const outRowBytes = at.width * 4;
  for (let row = 0; row < rowCount; row += PANEL_ROWS) {
    const panel = at.panels + row * depth * 4;
    functions.transpose(at.rows + (from + row) * rank * 4, PANEL_ROWS, rank, depth, panel);
  }
  for (let token = 0; token < tokenCount; token += TILE_TOKENS) {
    const tile = at.tiles + token * depth * 4;
    const out = at.corrections + token * outRowBytes + column * 4;
    functions.multiplyTiles(
      tile,
      0,
      at.panels,
      rowCount / PANEL_ROWS,
      depth,
      out,
      PANEL_ROWS * 4,
      outRowBytes,
    );
  }
}
