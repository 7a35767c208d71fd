import type { Kernel } from "./kernel";
import { BLOCK_ROWS, BLOCK_TOKENS, FACTORS_PER_BLOCK } from "./memory";

/**
 * The Markov corrections: a batch of embeddings times the head, a slice of the head at a time.
 *
 * Two levels of Strassen's algorithm save 15 of every 64 multiplications. They add sums of different rows, so the
 * rounding error of a large row, or a NaN, would spread to others. A slice therefore gets the plain product unless all
 * the norms are small. No result depends on the thread that computes it.
 */

/**
 * The limit on an embedding's norm times a head row's. With random rows at this limit, a draft's KL is off by 3.3e-6
 * (root mean square), against 2.8e-6 with the plain product.
 */
export const MAX_NORM_PRODUCT = 100;

const TILE_TOKENS = 4;
const PANEL_ROWS = 8;

export interface LoadedBatch {
  tokenCount: number;
  /** The largest norm of an embedding. Infinity rules out Strassen's algorithm. */
  norm: number;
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
  functions.splitEmbeddings(at.block, 1, depth / 2, 2 * TILE_TOKENS * 4, at.halfway);
  functions.splitEmbeddings(at.halfway, 7, depth / 4, TILE_TOKENS * 4, factors);
  return functions.largestColumnNorm(at.block, depth, BLOCK_TOKENS);
}

/** Multiplies the batch with `kernel.rows`, which holds `rowCount` of the head's rows from `firstRow`, in whole blocks. */
export function multiplySlice(kernel: Kernel, batch: LoadedBatch, firstRow: number, rowCount: number): void {
  const out = kernel.at.corrections + firstRow * 4;
  if (splitSlice(kernel, rowCount, batch.norm)) multiplyFactors(kernel, batch.tokenCount, rowCount, out);
  else multiplyPlainly(kernel, batch.tokenCount, rowCount, out);
}

/** Returns false, part way, if the norms are too large or are NaN. */
function splitSlice({ at, functions, rank }: Kernel, rowCount: number, embeddingNorm: number): boolean {
  const { depth } = at;
  const factorsBytes = FACTORS_PER_BLOCK * (depth / 4) * PANEL_ROWS * 4;
  for (let row = 0, factors = at.panels; row < rowCount; row += BLOCK_ROWS, factors += factorsBytes) {
    functions.transpose(at.rows + row * rank * 4, BLOCK_ROWS, rank, depth, at.block);
    if (!(embeddingNorm * functions.largestColumnNorm(at.block, depth, BLOCK_ROWS) <= MAX_NORM_PRODUCT))
      return false;
    functions.splitHead(at.block, 1, depth / 2, 2 * PANEL_ROWS * 4, at.halfway);
    functions.splitHead(at.halfway, 7, depth / 4, PANEL_ROWS * 4, factors);
  }
  return true;
}

function multiplyFactors({ at, functions }: Kernel, tokenCount: number, rowCount: number, out: number): void {
  const depth = at.depth / 4;
  const tileBytes = depth * TILE_TOKENS * 4;
  const productRowBytes = PANEL_ROWS * 4;
  const productBytes = TILE_TOKENS * productRowBytes;
  const outRowBytes = at.width * 4;
  for (let token = 0; token < tokenCount; token += BLOCK_TOKENS) {
    const tiles = at.tileFactors + (token / BLOCK_TOKENS) * FACTORS_PER_BLOCK * tileBytes;
    for (let row = 0; row < rowCount; row += BLOCK_ROWS) {
      const panels = at.panels + (row / BLOCK_ROWS) * FACTORS_PER_BLOCK * depth * PANEL_ROWS * 4;
      const result = out + token * outRowBytes + row * 4;
      functions.prefetchResult(result, BLOCK_TOKENS, BLOCK_ROWS * 4, outRowBytes);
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
      functions.joinProducts(at.products, 7, TILE_TOKENS, productRowBytes, at.halfway, 2 * productRowBytes);
      functions.joinProducts(at.halfway, 1, 2 * TILE_TOKENS, 2 * productRowBytes, result, outRowBytes);
    }
  }
}

function multiplyPlainly(
  { at, functions, rank }: Kernel,
  tokenCount: number,
  rowCount: number,
  out: number,
): void {
  const { depth } = at;
  const outRowBytes = at.width * 4;
  for (let row = 0; row < rowCount; row += PANEL_ROWS)
    functions.transpose(at.rows + row * rank * 4, PANEL_ROWS, rank, depth, at.panels + row * depth * 4);
  for (let token = 0; token < tokenCount; token += TILE_TOKENS) {
    const tile = at.tiles + token * depth * 4;
    const result = out + token * outRowBytes;
    functions.multiplyTiles(
      tile,
      0,
      at.panels,
      rowCount / PANEL_ROWS,
      depth,
      result,
      PANEL_ROWS * 4,
      outRowBytes,
    );
  }
}
