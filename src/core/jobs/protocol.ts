import type { Progress } from "./job";
import type { JobName } from "./registry";

/** The argument that makes `cli.js` wait for a job on its IPC channel. */
export const JOB_FLAG = "--job-from-parent";

/** Options travel here and not as arguments, which every user of the machine can read. */
export type ToJob = { type: "start"; name: JobName; options: unknown } | { type: "cancel" };

export type FromJob =
  | { type: "progress"; progress: Progress }
  | { type: "log"; message: string }
  | { type: "result"; result: unknown }
  | { type: "error"; message: string };
