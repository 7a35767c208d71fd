/** A file or a few that Rollscope has found: a manifest, or the logs of one run. */
export interface TrainingSource {
  kind: "log" | "manifest";
  path: string;
  folder: string;
  files: string[];
}

/** One training run: a loose log, a folder, or a manifest's variant. */
export interface TrainingRun {
  id: string;
  name: string;
  logs: string[];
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
}
