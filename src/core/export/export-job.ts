import { existsSync } from "node:fs";
import { extname } from "node:path";
import { UsageError, UserError } from "../../lib/errors";
import { ExistsError, tidyAndAssertAbsent } from "../../lib/io/safe-write";
import { isAmong } from "../../lib/io/same-file";
import type { Job } from "../jobs/job";
import { openRuns } from "../rollouts/open-runs";
import { parseQuery } from "../search/query";
import { Export } from "./export";
import { type ExportOptions, type ExportSummary, holdoutFile, SUFFIXES } from "./options";

export const exportJob: Job<ExportOptions, ExportSummary> = async (options, context) => {
  const terms = parseQuery(options.filter ?? "");
  const files = outputFiles(options);
  const runs = await openRuns(options.paths, context);
  const inputs = runs.flatMap(({ located }) => located.files);
  for (const file of files)
    if (await isAmong(file, inputs))
      throw new UserError(`${file} is one of the runs' own files. Choose another name.`);
  if (files[0] !== undefined && !options.force) await tidyAndAssertAbsent(files[0]).catch(offerForce);
  const problem = runs.map(({ marks }) => marks?.problem).find(Boolean);
  if (problem)
    throw new UserError(`${problem} Nothing was exported, since rollouts that you dropped would get in.`);
  // Its tasks would be in the new file too.
  const stale = files.length === 1 ? files.map(holdoutFile).find((file) => existsSync(file)) : undefined;
  if (stale !== undefined && !options.force)
    throw new UserError(
      `${stale} is the hold-out of an earlier export of that name. Choose another name, or give --force to remove it.`,
    );
  const summary = await new Export(runs, terms, options, context).writeTo(files, stale).catch(offerForce);
  if (stale === undefined) return summary;
  return {
    ...summary,
    notes: [...summary.notes, `${stale} was removed, since its tasks are no longer held out.`],
  };
};

function offerForce(error: unknown): never {
  if (!(error instanceof ExistsError)) throw error;
  throw new UserError(`${error.file} exists already. Choose another name, or give --force to replace it.`);
}

/** The second is for the held-out tasks. */
function outputFiles({ as, out, holdout = 0, conversations, minGap }: ExportOptions): string[] {
  if (conversations && as !== "sft") throw new UsageError("--conversations goes with --as sft.");
  if (minGap !== undefined && as !== "dpo") throw new UsageError("--min-gap goes with --as dpo.");
  if (!(holdout >= 0 && holdout < 1))
    throw new UsageError("--holdout is a share of the tasks, from 0 to below 1, such as 0.1.");
  if (out === undefined) return [];
  const suffix = extname(out);
  if (!SUFFIXES[as].includes(suffix.slice(1).toLowerCase()))
    throw new UsageError(
      `${out} should end in ${SUFFIXES[as].map((one) => `.${one}`).join(", ")} for ${as}.`,
    );
  return holdout > 0 ? [out, holdoutFile(out)] : [out];
}
