/** Long work. The command line calls it directly; the editor forks the command line to call it. */
export type Job<Options, Result> = (options: Options, context: JobContext) => Promise<Result>;

export interface JobContext {
  signal: AbortSignal;
  /** May be called very often: whoever shows progress thins it out. */
  progress: (progress: Progress) => void;
  /** Something that the user should be able to read afterwards, such as a retry. */
  log: (message: string) => void;
}

export interface Progress {
  message: string;
  /** From 0 to 1, or null while the amount of work is unknown. A job with stages starts each from 0. */
  fraction: number | null;
}
