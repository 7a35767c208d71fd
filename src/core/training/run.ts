import type { NamedSignals } from "./signals-named";

/** A discovered manifest, or the log files of one run. */
export interface TrainingSource {
  kind: "log" | "manifest";
  path: string;
  folder: string;
  files: string[];
  /** The run names, for a table that contains several runs. */
  parts?: string[];
  /** The run's name, if the file records one. */
  runName?: string;
  /** A binary log has a learning rate or a gradient norm. */
  hasUpdates?: true;
}

/** One training run: a standalone log, a folder, or a manifest's variant. */
export interface TrainingRun {
  /** The keys that the user has named for its signals. */
  signals?: NamedSignals;
  id: string;
  name: string;
  /** All its files, the console first. */
  logs: string[];
  /** The files of each record, where the run was recorded in several forms. */
  records?: string[][];
  /** Its name inside a table that holds several runs. */
  part?: string;
  variant: Variant | null;
}

export interface Variant {
  manifest: string;
  role: string;
  /** From a `group` column: variants that share it are seeds of one run. */
  group: string | null;
  evalLog: string | null;
  config: string | null;
  candidateLogs: string[];
  /** The variant whose role is `anchor`, or otherwise the manifest's first. It does not depend on which are ticked. */
  anchor?: { id: string; name: string; evalLog: string | null; candidateLogs: string[] };
}

// Some trainers log a row only every few minutes.
export const LIVE_MS = 5 * 60_000;
