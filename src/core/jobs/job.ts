import type { Redactor } from "../../lib/secrets";
import type { OpenRun } from "../rollouts/open-run";
import type { LocatedRun } from "../rollouts/run";
import type { Progress } from "./progress";

/** A long-running operation. The command line calls it directly, and the editor forks the command line to call it. */
export type Job<Options, Result> = (options: Options, context: JobContext) => Promise<Result>;

export interface JobContext {
  signal: AbortSignal;
  /** May be called very often. The caller throttles the display. */
  progress: (progress: Progress) => void;
  /** Logs something the user may want to read later, such as a retry. */
  log: (message: string) => void;
  /** If set, rollouts are redacted before being quoted, since a partial secret cannot be recognised. */
  redactor?: Redactor;
  /**
   * Replaces `OpenRun.list` in a process that keeps runs open. Their tables are shared, so labels must not be joined to
   * them.
   */
  readRun?: (located: LocatedRun) => Promise<OpenRun>;
}
