import type { Progress } from "./job";
import type { JobName } from "./registry";

/** The argument that makes `cli.js` wait for a job on its IPC channel. */
export const JOB_FLAG = "--job-from-parent";

/** Options travel here and not as arguments, which every user of the machine can read. */
export type ToJob =
  | { type: "start"; name: JobName; options: unknown }
  /** Runs a command as the command line would. Its result is its exit code. */
  | { type: "task"; definition: Record<string, unknown> }
  | { type: "cancel" };

export type FromJob =
  | { type: "progress"; progress: Progress }
  | { type: "log"; message: string }
  | { type: "output"; stream: OutputStream; text: string }
  | { type: "result"; result: unknown }
  | { type: "error"; message: string };

export type OutputStream = "stdout" | "stderr";
