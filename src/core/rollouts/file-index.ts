import { existsSync } from "node:fs";
import { describeError, isAbort } from "../../lib/errors";
import { parseLine } from "../../lib/formats/json-lines";
import { fileIdentitySync } from "../../lib/io/cache";
import { hasPrefix } from "../../lib/io/prefix-checksum";
import type { ResumePoint } from "../containers/container";
import { Skimmer } from "../containers/skim";
import { schemaOf } from "./compiled-schema";
import type { RecordFile, RecordFormat } from "./record-format";
import type { Row } from "./row";
import { numberIn, type Segment } from "./segment";
import { SegmentBuilder } from "./segment-builder";

/** The index of one file: its rows and its parse errors. Plain data. */
export interface FileIndex {
  /** The file's identity when reading began. Empty if reading was cancelled. */
  identity: string;
  /** The identity of each of the format's `includedFiles`. */
  included: Map<string, string>;
  segment: Segment;
  /** The first field that was over the limit. */
  skippedField: string | null;
  sha256: string | null;
  /** The first few skipped records, and the last one. */
  problems: { line: number; problem: string }[];
  problemCount: number;
  /** Why the file could not be read to the end. */
  failure: string | null;
  resumePoint: (ResumePoint & { problemsBefore: number }) | null;
}

export interface IndexingOptions {
  signal: AbortSignal;
  /** An earlier index of the file. Its rows are reused if the file has only been appended to. */
  earlier: FileIndex | null;
  /** Called with the number of stored bytes read, and the rows so far. */
  onProgress?: (bytes: number, rows: SegmentBuilder) => void;
}

const KEPT_PROBLEMS = 100;

/** Changes whenever the file or a companion may have changed. Throws if the file itself is missing. */
export function recordIdentity({ file, companions = [] }: RecordFile): string {
  return [fileIdentitySync(file), ...companions.map(identityIfPresent)].join("\n");
}

export function hasIncludedFileChanged({ included }: FileIndex): boolean {
  return [...included].some(([file, identity]) => identityIfPresent(file) !== identity);
}

function identityIfPresent(file: string): string {
  return existsSync(file) ? fileIdentitySync(file) : "gone";
}

/** If reading fails partway, the records before the error are kept. */
export async function indexFile(
  record: RecordFile,
  format: RecordFormat,
  { signal, earlier, onProgress }: IndexingOptions,
): Promise<FileIndex> {
  const { file, grows, inFull } = record;
  const index = {
    identity: "",
    included: new Map<string, string>(),
    skippedField: null as string | null,
    sha256: null as string | null,
    problems: [] as FileIndex["problems"],
    problemCount: 0,
  };
  let builder = new SegmentBuilder();
  try {
    index.identity = recordIdentity(record);
    const from =
      earlier?.resumePoint && (await hasPrefix(file, earlier.resumePoint.prefix, signal))
        ? earlier.resumePoint
        : null;
    if (earlier && from) {
      builder = SegmentBuilder.from(earlier.segment, rowsBefore(earlier.segment, from.line));
      index.problems = earlier.problems.filter(({ line }) => line < from.line);
      index.problemCount = from.problemsBefore;
      index.skippedField = earlier.skippedField;
    }
    let problemsBefore = index.problemCount;
    const addRows = format.rowsOf(record);
    const { skim } = format;
    const skimmer =
      skim &&
      new Skimmer(skim, (row, span, checksum, length) =>
        builder.repeat(row, span, checksum, skim.lengthField, length),
      );
    const options = {
      skimmer,
      signal,
      grows,
      inFull,
      from,
      hashes: format.hashes,
      onProgress: (bytes: number) => onProgress?.(bytes, builder),
    };
    const end = await format.container.scan(file, options, (span, text, checksum, problem) => {
      problemsBefore = index.problemCount;
      const parsed = problem === undefined ? parseLine(text, schemaOf(format)) : { problem };
      if ("value" in parsed) {
        const { rows } = builder;
        if (format.includedFiles)
          for (const other of format.includedFiles(parsed.value, record))
            index.included.set(other, identityIfPresent(other));
        addRows(
          parsed.value,
          text ?? "",
          (row: Row) => builder.add(row, span, checksum),
          skimmer?.current ?? null,
        );
        if (builder.rows === rows + 1) skimmer?.keep(rows);
        return;
      }
      // The last problem is always kept, since it shows whether the file is truncated.
      if (index.problemCount++ >= KEPT_PROBLEMS) index.problems.pop();
      index.problems.push({ line: span.line, problem: parsed.problem });
    });
    return {
      ...index,
      identity: end.isStopped ? "" : index.identity,
      segment: builder.finish(),
      skippedField: index.skippedField ?? builder.skippedField,
      sha256: end.sha256 ?? null,
      failure: null,
      resumePoint: end.resumePoint ? { ...end.resumePoint, problemsBefore } : null,
    };
  } catch (error) {
    if (isAbort(error)) throw error;
    return { ...index, segment: builder.finish(), failure: describeError(error, file), resumePoint: null };
  }
}

function rowsBefore({ rows, numbers }: Segment, line: number): number {
  let count = rows;
  while (count > 0 && numberIn(numbers.get("line"), count - 1) >= line) count--;
  return count;
}
