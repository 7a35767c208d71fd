import * as z from "zod";
import { UserError } from "../../lib/errors";
import { displayPath } from "../../lib/paths";
import { roundStep } from "../../lib/stats/histogram";
import type { Finding } from "../findings/finding";
import { BIN_KEYS, type BinColumn } from "../training/bins";
import { healthLimits } from "../training/health-limits";
import { trainingRunJson } from "../training/metrics-json";
import { type ReadRun, readTrainingRuns } from "../training/read-runs";
import { trainingColumns, validationColumns } from "../training/signal-columns";
import { summarize } from "../training/summary";
import { operation, pathsInput } from "./operation";

const BINS = 20;

export const metrics = operation({
  name: "metrics",
  title: "Read training logs",
  description:
    "Reads training logs (console output, JSON lines, CSV, TensorBoard, W&B), not rollouts. For each run: `findings` of the health checks, with their steps; " +
    "`bins`, the means of reward, loss, KL, entropy, length and validation over ranges of steps, each starting at its `step_bin`; and the first of the logged `train` and `validation` rows. " +
    "`unchecked` lists the checks that the log cannot answer; they did not run, so do not assume they pass. These means have no intervals.",
  input: z.object({
    paths: pathsInput.describe("`logs` as returned by list_runs, or their folders."),
    bin_size: z
      .int()
      .positive()
      .optional()
      .describe(`The number of steps per bin. By default, enough for about ${BINS} bins.`),
    keys: z
      .array(z.string())
      .optional()
      .describe("Extra logged keys to average in each bin. The first `train` row shows what is logged."),
  }),
  async run({ paths, bin_size: given, keys }, { signal }) {
    const { runs, problems } = await readTrainingRuns({ paths, keys, signals: {} }, signal);
    const messages = (areErrors: boolean): string[] =>
      problems.filter(({ isError }) => isError === areErrors).map(({ problem }) => describe(problem));
    if (runs.length === 0)
      throw new UserError(messages(true).join(" ") || "There is no training log at these paths.");
    const steps = runs.reduce((most, { read }) => Math.max(most, summarize(read).highestStep), 1);
    const binSize = given ?? Math.max(1, Math.round(roundStep(steps / BINS)));
    return {
      bin_size: binSize,
      runs: runs.map((run) => {
        const { head, lists } = trainingRunJson(
          { ...run, extra: withMainSignals(run) },
          binSize,
          healthLimits(),
        );
        return { ...head, ...lists };
      }),
      errors: messages(true),
      notes: messages(false),
    };
  },
  layout: { lists: ["runs"], pageSize: 10, previews: { train: 1, validation: 1, bins: 2 * BINS } },
});

/** Adds the main signals that the command's table shows but the standard bin columns lack. */
function withMainSignals({ read, signals, extra }: ReadRun): BinColumn[] {
  const main = [...trainingColumns(read, signals), ...validationColumns(read, signals)];
  return [...main.filter(({ name }) => !BIN_KEYS.includes(name)), ...extra];
}

function describe(problem: Finding | string): string {
  return typeof problem === "string"
    ? problem
    : `${displayPath(problem.place.file)}:${problem.place.line}: ${problem.message}`;
}
