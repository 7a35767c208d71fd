import { exportJob } from "../core/export/export-job";
import { type ExportOptions, INCLUDABLE } from "../core/export/options";
import { describeExport, REASONING_NOTE } from "../core/export/summary";
import { UsageError } from "../lib/errors";
import { oneLine } from "../lib/text";
import { reportGaps } from "./gaps";
import type { Terminal } from "./terminal";

export interface ExportFlags extends Omit<ExportOptions, "paths" | "include" | "snapshot" | "workspace"> {
  include?: string[];
  json?: boolean;
}

export async function exportRuns(terminal: Terminal, paths: string[], flags: ExportFlags): Promise<void> {
  if (flags.out === undefined && !flags.dryRun)
    throw new UsageError("Pass --out with the file to write, or --dry-run for a preview.");
  const include = (flags.include ?? [])
    .flatMap((list) => list.split(","))
    .map((name) => {
      const known = INCLUDABLE.find((one) => one === name);
      if (known) return known;
      throw new UsageError(`--include ${name} should be one of: ${INCLUDABLE.join(", ")}.`);
    });
  const summary = await exportJob({ ...flags, paths, include }, terminal.jobContext());
  const { rows, heldOutRows, tasks, bytes, filter, lengths, leftOut, rollouts, redacted, files, notes } =
    summary;
  const gaps = reportGaps(terminal, summary.gaps);
  const characters = lengths && { median: lengths.median, p95: lengths.p95, longest: lengths.longest };
  if (flags.json)
    return terminal.printJson({
      files,
      rows,
      holdout_rows: heldOutRows,
      tasks,
      bytes,
      filter,
      characters,
      left_out: leftOut,
      rollouts: { exported: rollouts.exported, unmatched: rollouts.unmatched, left_out: rollouts.leftOut },
      redacted,
      notes: [...gaps, ...(summary.hasReasoning ? [REASONING_NOTE] : []), ...notes],
    });
  const kinds = INCLUDABLE.filter((kind) => kind in leftOut);
  const hints = [
    ...(kinds.length > 0 ? [`To keep more rows, pass --include ${kinds.join(",")}.`] : []),
    ...(Object.keys(redacted).length > 0 ? ["--keep-secrets leaves the secrets in."] : []),
  ];
  for (const line of [...describeExport(summary), ...hints, ...files.map((file) => `Wrote ${file}`)])
    terminal.print(oneLine(line));
}
