import { join } from "node:path";
import { isAppleDouble, withoutCompressedCopies } from "../../../lib/io/file-names";
import type { FolderListing } from "../../../lib/io/walk";

export const JSON_LINES_NAME = /\.(jsonl|ndjson)(\.gz|\.zst)?$/i;

// The first files of a run may be damaged.
const TRIED_FILES = 3;

export interface StepFile {
  file: string;
  step: number;
}

/** Sorted by step, which is the first capture group of `name`. */
export function stepFilesIn(listing: FolderListing, name: RegExp): StepFile[] {
  const files = namedFiles(listing, name).map((one) => ({
    file: join(listing.folder, one),
    step: Number(name.exec(one)?.[1]),
  }));
  const byStep = new Map(files.toReversed().map((one) => [one.step, one]));
  return [...byStep.values()].sort((one, other) => one.step - other.step);
}

/** Sorted, and without the compressed copy of a plain file. */
export function namedFiles({ files }: FolderListing, name: RegExp): string[] {
  return withoutCompressedCopies(files.filter((one) => name.test(one) && !isAppleDouble(one))).sort();
}

/** Sniffs the run's first few files, and returns the first non-null result. */
export async function firstEvidence<Evidence>(
  files: { file: string }[],
  sniff: (file: string) => Promise<Evidence | null> | Evidence | null,
): Promise<Evidence | null> {
  for (const { file } of files.slice(0, TRIED_FILES)) {
    const evidence = await sniff(file);
    if (evidence) return evidence;
  }
  return null;
}
