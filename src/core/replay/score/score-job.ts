import { CancelledError, describeError, isAbort, UsageError, UserError } from "../../../lib/errors";
import type { JobContext } from "../../jobs/job";
import type { ResultOptions } from "../../result-file";
import type { Summary } from "../results/schemas";
import type { ScoredSplit } from "../splits";
import { Threads } from "../threads/threads";
import type { RequestGain } from "./metrics";

export interface ScoreOptions extends ResultOptions {
  manifest: string;
  split: ScoredSplit;
  candidate: string;
  baseline: string;
  k2: string;
  adapter: string;
  native: string;
  nativeManifest?: string;
  packageRoot?: string;
  selection?: string;
  /** Required, except for a dry run. */
  out?: string;
  details?: string;
  thresholds?: string;
  dryRun?: boolean;
  threads?: number;
}

export interface ScoreResult {
  rounds: number;
  requests: number;
  /** The ledger that was written, or that a real run would write. Null for dev. */
  ledger: string | null;
  /** Why G2 must fail whatever the scores are, for each held-out split where that is so. */
  shortfalls: { split: ScoredSplit; message: string }[];
  /** Null after a dry run. */
  summary: Summary | null;
  /** The request with the lowest gain, if --details was passed. */
  worst: RequestGain | null;
  detailsError: string | null;
  /** After a dry run: how the selected checkpoint compares with the others. */
  remarks: string[];
  /** After a dry run: names a result of this held-out attempt whose ledger is gone. */
  earlierScore: string | null;
}

/** Scores a split. An error says whether a held-out split's one attempt is still unspent. */
export async function scoreJob(options: ScoreOptions, context: JobContext): Promise<ScoreResult> {
  if (options.out === undefined && !options.dryRun)
    throw new UsageError("Pass --out, the file to write the summary to.");
  if (options.setAside && options.split !== "dev")
    throw new UsageError(`--set-aside is for dev only, since ${options.split} is scored once. Leave it out.`);
  try {
    return await Threads.during({ count: options.threads, signal: context.signal }, async (threads) => {
      // The threads start on the other cores while this one loads the schemas.
      if (!options.dryRun) threads.pool.startAll();
      return (await import("./score")).score(threads, options, context);
    });
  } catch (error) {
    const unspent =
      options.split === "dev" ? "" : ` This run did not spend the one attempt at ${options.split}.`;
    if (isAbort(error)) throw new CancelledError(`Cancelled. Nothing was written.${unspent}`);
    const { SpentError } = await import("./ledger");
    if (error instanceof SpentError || error instanceof UsageError || unspent === "") throw error;
    throw new UserError(describeError(error) + unspent, { cause: error });
  }
}
