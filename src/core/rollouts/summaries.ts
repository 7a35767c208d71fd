import type { LocatedRun } from "./run";
import type { RolloutTable } from "./table";

/**
 * A large file may have summaries of its records, which give the list and the scores many times faster. They lack stop
 * reasons and reply counts, and shorten inputs and metadata, so queries and statistics need the run in full.
 */

/** The result has its own cached index, so use this only once `isFromSummaries` is true. */
export function inFull(located: LocatedRun): LocatedRun {
  return { ...located, records: located.records.map((record) => ({ ...record, inFull: true })) };
}

export function isInFull({ records }: LocatedRun): boolean {
  return records.some((record) => record.inFull);
}

/** Whether reading the run in full would add to this table. */
export function isFromSummaries(located: LocatedRun, table: RolloutTable): boolean {
  return !isInFull(located) && table.hasNumbers("isSummary");
}
