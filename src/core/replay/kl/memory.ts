import { UserError } from "../../../lib/errors";
import { formatBytes } from "../../../lib/text";

/** The memory that `kernel/replay.ts` works in: one batch of tokens for all threads, then scratch space for each. */

/** The sizes of the Markov tables. */
export interface Dimensions {
  vocabulary: number;
  rank: number;
}

/** The head is read and multiplied this many rows at a time, which fit in the L2 cache. */
export const SLICE_ROWS = 128;
/** A transposed head is read in larger pieces, since each piece takes a read for every column. */
export const MAX_READ_ROWS = 16 * SLICE_ROWS;
/** The smallest product that two levels of Strassen's algorithm divide evenly: 4 tiles by 4 panels. */
export const BLOCK_TOKENS = 16;
export const BLOCK_ROWS = 32;
/** Two levels turn a block into 49 factors, each a sixteenth of its size. */
export const FACTORS_PER_BLOCK = 49;

// A level turns 4 quarters into 7 factors.
const GROWTH_PER_LEVEL = 7 / 4;
// Each batch reads the whole head again, so more tokens save time, and fewer save memory.
const MAX_BATCH_TOKENS = 384;
const CORRECTIONS_BYTES = 200_000_000;
const PAGE_BYTES = 65_536;
const MAX_PAGES = 65_536;

export function roundUp(count: number, multiple: number): number {
  return Math.ceil(count / multiple) * multiple;
}

/** The most tokens in a batch. */
export function batchCapacity({ vocabulary }: Dimensions): number {
  const blocks = Math.floor(CORRECTIONS_BYTES / (vocabulary * 4 * BLOCK_TOKENS));
  return Math.min(MAX_BATCH_TOKENS, Math.max(1, blocks) * BLOCK_TOKENS);
}

export interface Layout {
  /** The vocabulary and the rank, padded. */
  width: number;
  depth: number;
  // The rest are byte offsets. The first three are shared.
  /** The batch's embeddings, transposed for the plain product. */
  tiles: number;
  /** The same, as Strassen's factors. */
  tileFactors: number;
  /** A row for each token of the batch. */
  corrections: number;
  /** Rows of either table, as read. */
  rows: number;
  /** One block of `rows`, transposed. */
  block: number;
  /** What one level of Strassen's algorithm hands to the other, while splitting or joining. */
  betweenLevels: number;
  /** A slice of the head, transposed or as Strassen's factors. */
  panels: number;
  /** The products of one block's factors. */
  products: number;
  logits: number;
  /** Where the next thread's space starts. */
  end: number;
}

export function layOut(dimensions: Dimensions, thread: number): Layout {
  const width = roundUp(dimensions.vocabulary, BLOCK_ROWS);
  const depth = roundUp(dimensions.rank, 4);
  const tokens = batchCapacity(dimensions);
  const growth = GROWTH_PER_LEVEL ** 2;
  let end = PAGE_BYTES;
  const take = (floats: number): number => {
    const start = end;
    end += roundUp(floats * 4, 64);
    return start;
  };
  const takeScratch = (): Omit<Layout, keyof typeof shared | "width" | "depth" | "end"> => ({
    rows: take(MAX_READ_ROWS * depth),
    block: take(BLOCK_ROWS * depth),
    betweenLevels: take(BLOCK_ROWS * Math.max(depth, BLOCK_TOKENS) * GROWTH_PER_LEVEL),
    panels: take(SLICE_ROWS * depth * growth),
    products: take(BLOCK_TOKENS * BLOCK_ROWS * growth),
    logits: take(width),
  });
  const shared = {
    tiles: take(tokens * depth),
    tileFactors: take(tokens * depth * growth),
    corrections: take(tokens * width),
  };
  for (let earlier = 0; earlier < thread; earlier++) takeScratch();
  return { width, depth, ...shared, ...takeScratch(), end };
}

/** Room for any one of these arms at a time. */
export function allocateMemory(arms: Dimensions[], threads: number): WebAssembly.Memory {
  const bytes = Math.max(...arms.map((arm) => layOut(arm, threads - 1).end));
  const pages = Math.ceil(bytes / PAGE_BYTES);
  if (pages <= MAX_PAGES) return new WebAssembly.Memory({ initial: pages, maximum: pages, shared: true });
  throw new UserError(`These Markov tables need ${formatBytes(bytes)}, and scoring can address 4.3 GB.`);
}
