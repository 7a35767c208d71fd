import { uniqueBy } from "../../lib/collections";
import { describeError } from "../../lib/errors";
import { KeptResults } from "../../lib/io/kept-results";
import { grouped } from "../../lib/text";
import { type Finding, finding, firstFew, placeAt } from "../findings/finding";
import { TENSORBOARD } from "./formats/tensorboard";
import { healthOf } from "./health";
import type { HealthLimits } from "./health-limits";
import { type Log, MAX_KEYS } from "./log/log";
import type { LogStore } from "./log/store";
import { readLogs, type SourceRuns } from "./runs";
import type { Unchecked } from "./views";

export interface CheckedRun {
  name: string;
  files: string[];
  unchecked: Unchecked[];
}

/** All findings of a source: the manifest's, and those of each run's logs and candidate logs. */
export async function checkRuns(
  store: LogStore,
  { runs, findings }: SourceRuns,
  limits: HealthLimits,
  kept: KeptResults = new KeptResults(),
): Promise<{ findings: Finding[]; runs: CheckedRun[] }> {
  const [found, checked] = [[...findings], [] as CheckedRun[]];
  for (const { id, name, logs: files, variant } of runs) {
    try {
      const logs = await readLogs(store, files);
      const health = healthOf(logs, limits);
      found.push(
        ...health.troubles.map(({ code, severity, message, place }) => ({ code, severity, message, place })),
        ...logs.flatMap(skippedFindings),
      );
      for (const { file, kinds } of logs)
        if (kinds.length === 0) found.push(finding("bad-file", placeAt(file), noMetrics(file)));
      if (logs.length > 0) checked.push({ name, files, unchecked: health.unchecked });
      const candidateLogs = variant?.candidateLogs ?? [];
      const readFindings = async (): Promise<Finding[]> =>
        (await (await import("./experiment/candidates")).readCandidates(candidateLogs)).findings;
      if (candidateLogs.length > 0) found.push(...(await kept.get(id, candidateLogs, "", readFindings)));
    } catch (error) {
      found.push(finding("bad-file", placeAt(variant?.manifest ?? files[0] ?? ""), describeError(error)));
    }
  }
  return { findings: uniqueBy(found, (one) => JSON.stringify(one)), runs: checked };
}

export function skippedFindings(log: Log): Finding[] {
  const message =
    log.format === TENSORBOARD
      ? "A record fails its checksum, and was skipped."
      : "This line looks like a row of metrics, but is cut short or garbled, and was skipped.";
  const lines = log.skippedLines.view();
  const badLines = firstFew(
    Array.from(lines.subarray(0, 30), (line) => finding("bad-line", placeAt(log.file, line), message)),
    lines.length,
  );
  if (!log.isFull) return badLines;
  const full = `This log has reached the limit of ${grouped(MAX_KEYS)} keys. Later keys, and the dicts that hold one, are left out. Write printed samples to another file.`;
  return [finding("bad-file", placeAt(log.file), full), ...badLines];
}

export function noMetrics(file: string): string {
  return /\.[ct]sv$/i.test(file)
    ? "This table is no run manifest. Give it a header with the columns variant and train_log."
    : "This file has no row of metrics in a format that Rollscope knows. Check that it is the trainer's log.";
}
