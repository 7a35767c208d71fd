import { exportJob } from "../core/export/export-job";
import { describeExport, type ExportOptions, INCLUDABLE } from "../core/export/options";
import { UsageError } from "../lib/errors";
import { oneLine } from "../lib/text";
import type { Terminal } from "./terminal";

export interface ExportFlags extends Omit<ExportOptions, "paths" | "include"> {
  include?: string[];
  dryRun?: boolean;
  json?: boolean;
}

export async function exportRuns(terminal: Terminal, paths: string[], flags: ExportFlags): Promise<void> {
  if (flags.out === undefined && !flags.dryRun)
    throw new UsageError("Give --out with the file to write, or --dry-run for a preview.");
  const include = (flags.include ?? [])
    .flatMap((list) => list.split(","))
    .map((name) => {
      const known = INCLUDABLE.find((one) => one === name);
      if (known) return known;
      throw new UsageError(`--include ${name} should be one of: ${INCLUDABLE.join(", ")}.`);
    });
  const summary = await exportJob(
    { ...flags, paths, include, out: flags.dryRun ? undefined : flags.out },
    terminal.jobContext(),
  );
  const { rows, heldOutRows, tasks, lengths, leftOut, files, notes } = summary;
  const characters = lengths && { median: lengths.median, p95: lengths.p95, longest: lengths.longest };
  if (flags.json)
    return terminal.printJson({
      files,
      rows,
      holdout_rows: heldOutRows,
      tasks,
      characters,
      left_out: leftOut,
      notes,
    });
  const kinds = INCLUDABLE.filter((kind) => kind in leftOut);
  const hint = kinds.length > 0 ? [`--include lets in any of: ${kinds.join(", ")}.`] : [];
  for (const line of [...describeExport(summary), ...hint, ...files.map((file) => `Wrote ${file}`)])
    terminal.print(oneLine(line));
}
