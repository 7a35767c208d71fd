import type { FileVersion } from "../../../lib/io/range-file";
import type { Batch, HeadRows, RoundDrafts } from "../kl/batch";
import type { KernelSpace } from "../kl/kernel";
import type { LoadedBatch } from "../kl/product";

/** What a scoring thread can be asked. While it hashes, it sends each count of bytes done as an event. */
export interface ThreadApi {
  sha256(parameters: { file: FileVersion; start: number; length: number }): string;
  loadBatch(parameters: Batch & { space: KernelSpace }): LoadedBatch;
  correctRows(parameters: HeadRows & { space: KernelSpace }): void;
  scoreRounds(parameters: { rounds: RoundDrafts[]; space: KernelSpace }): (number | null)[][];
}
