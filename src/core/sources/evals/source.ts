import type * as z from "zod";
import type { FolderListing } from "../../../lib/io/walk";
import type { Container } from "../../containers/container";
import type { Finding } from "../../findings/finding";
import type { RecordFile, RecordFormat } from "../../rollouts/record-format";
import type { Report } from "../../rollouts/report";
import type { LocatedRun, RunSource } from "../../rollouts/run";
import type { RolloutTable } from "../../rollouts/table";
import { joinRuns } from "../join";
import { runMethods } from "../run-methods";
import type { CheckedHeadline } from "./headline";
import { toRow } from "./rows";
import type { EvalSample, EvalTranscript } from "./sample";

/** One harness's result format, where a record contains rollouts on a benchmark's tasks. */
export interface EvalFormat<Value = unknown> {
  /** Increment this whenever the samples from a record change, since their rows are cached. */
  version: number;
  container: Container;
  schema: z.ZodType<Value>;
  /** The runs, or the parts of runs, in one folder. Claim a file only on positive evidence. */
  find(listing: FolderListing): Promise<FoundEval[]>;
  /** For a file that opens only when it is named. */
  findNamed?(file: string): Promise<FoundEval | null>;
  /** Return a list, even of one item, if a record can contain several samples. */
  samplesOf(record: Value, file: RecordFile): EvalSample | EvalSample[];
  /** `item` is the sample's index in that list, `text` is the record's JSON, and `fields` are its row's fields. */
  transcriptOf(
    record: Value,
    where: { file: RecordFile; item: number; text: string; fields: Record<string, string> },
  ): EvalTranscript | Promise<EvalTranscript>;
  /** See `RecordFormat.includedFiles`. */
  includedFiles?(record: Value, file: RecordFile): string[];
  /** Reads the run's small files. An error in one must become a finding, and not stop the rollouts from loading. */
  describe(run: LocatedRun): Promise<EvalDescription>;
  /** The files to delete with a run, if different from its `files`. */
  relatedFiles?(run: LocatedRun): Promise<string[]>;
}

export interface FoundEval {
  /** The run's folder. */
  folder: string;
  /** The run's file, if its folder may contain other runs. Parts with the same path are merged. */
  path?: string;
  records: Omit<RecordFile, "source" | "format">[];
  /** Other files that the run is read from, such as its results. */
  others?: string[];
  /** Finds the whole run, if this is only one folder's part of it. */
  whole?: () => Promise<FoundEval>;
}

export interface EvalDescription {
  /** The id that the tool gave the run. Marks refer to it. */
  id?: string | null;
  /** Defaults to the folder or file name. The tree shows the benchmark and the model. */
  name?: string;
  benchmark?: string | null;
  model?: string | null;
  time?: string | null;
  /** See `RunCard.contenders`. */
  contenders?: string[];
  facts?: Record<string, string | number | null | undefined>;
  /** Why the available rollouts are not the whole run, such as "it is still running". */
  gap?: string | null;
  /** A `gap` that is known only once the rows are read. It then takes the place of `gap`. */
  gapIn?(table: RolloutTable): string | null;
  /** See `RunReader.unsearched`. */
  unsearched?: string;
  /** The summary also shows the mean across all sections. */
  hasPooledMean?: boolean;
  findings?: Finding[];
  reports?: Report[];
  /** What the run's small files add to a file of records, such as the benchmark's name. */
  adjust?(record: RecordFile): Pick<RecordFile, "settings" | "companions">;
  /** Derives columns that depend on the whole run. */
  finish?(table: RolloutTable): RolloutTable;
  /** The tool's own figures, the main one first, each recomputed by the tool's own rule. */
  headlines?(table: RolloutTable): CheckedHeadline[];
}

// Increment this whenever the conversion of samples to rows changes.
const ROWS_VERSION = 2;

/** Checks a format against its own schema, so that one source can list formats of several shapes. */
export function evalFormat<Value>(format: EvalFormat<Value>): EvalFormat {
  return format;
}

/** `name` is the one in `sources/list.ts`. No two of the formats may claim the same file. */
export function evalSource(
  name: string,
  evals: Record<string, EvalFormat>,
  explain?: RunSource["explain"],
): RunSource {
  const formats = new Map(Object.entries(evals).map(([key, format]) => [key, recordFormatOf(format)]));
  const toRun = (
    key: string,
    { folder, path = folder, records, others = [], whole }: FoundEval,
  ): LocatedRun => ({
    source,
    path,
    folder,
    files: [...records.flatMap(({ file, companions = [] }) => [file, ...companions]), ...others],
    records: records.map((record) => ({ ...record, source: name, format: key })),
    hasIrregularRecords: true,
    isDivisible: true,
    whole: whole && (async () => toRun(key, await whole())),
    async relatedFiles() {
      return (await evals[key]?.relatedFiles?.(this)) ?? this.files;
    },
    ...runMethods(async (located, signal) => {
      const description = await (evals[key] as EvalFormat).describe(located);
      return (await import("./reader")).EvalReader.open(located, { name, evals, description }, signal);
    }),
  });
  const source: RunSource = {
    async locate(listing) {
      const runs: LocatedRun[] = [];
      for (const [key, format] of Object.entries(evals))
        for (const found of await format.find(listing)) runs.push(toRun(key, found));
      return runs.length > 1 ? joinRuns(runs) : runs;
    },
    async locateNamed(file) {
      for (const [key, format] of Object.entries(evals)) {
        const found = await format.findNamed?.(file);
        if (found) return toRun(key, found);
      }
      return null;
    },
    formatOf: (file) => Promise.resolve(formats.get(file.format) as RecordFormat),
    explain,
  };
  return source;
}

function recordFormatOf(format: EvalFormat): RecordFormat {
  const { container, schema } = format;
  return {
    version: 1000 * ROWS_VERSION + format.version,
    container,
    schema,
    fix: "If the file is not still being written, get a complete copy.",
    includedFiles: format.includedFiles?.bind(format),
    rowsOf: (file) => (record, _text, add) => {
      const samples = format.samplesOf(record, file);
      if (!Array.isArray(samples)) add(toRow(samples, undefined));
      else for (const [at, sample] of samples.entries()) add(toRow(sample, at + 1));
    },
  };
}
