import type { FileVersion } from "../../../lib/io/range-file";
import type { Batch, Draft, HeadRows } from "../kl/batch";
import type { KernelSpace } from "../kl/kernel";

/** What a scoring thread can be asked. While it hashes, it sends each count of bytes done as an event. */
export interface ThreadApi {
  sha256(parameters: { file: FileVersion; start: number; length: number }): string;
  packHead(parameters: HeadRows & { space: KernelSpace }): void;
  correctBatch(parameters: Batch & { space: KernelSpace }): void;
  scoreDrafts(parameters: { drafts: Draft[]; space: KernelSpace }): number[];
}
