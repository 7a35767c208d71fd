import type * as z from "zod";
import type { Container } from "../containers/container";
import type { TextLayout } from "../containers/turn-hit";
import type { Turn } from "./model";
import type { Split } from "./log-hints";
import type { Row } from "./row";
import type { Skimmed, SkimRule } from "../containers/skim";

/** One of the files that a run's table is made from. It is plain data, since it is sent to other threads. */
export interface RecordFile {
  file: string;
  /** The names of its source and of its `RecordFormat` in that source. */
  source: string;
  format: string;
  /** The prefix of attempt ids, for records without ids. Unique in the run, and unchanged if the run moves. */
  key: string;
  /** Set if the path names the file's only step. The file is then read only when that step is needed. */
  step?: number;
  split?: Split;
  env?: string;
  /** The file is appended to, so indexing resumes where it last stopped. */
  grows?: boolean;
  /** Index the records themselves, and not only the file's summaries of them. */
  inFull?: boolean;
  /** Other files that the records are read from. A change to any of them invalidates the rows. */
  companions?: string[];
  /** For JSON lines: lets a search for a phrase look at the bytes, and parse few lines or none. */
  layout?: TextLayout;
  /** Extra settings for the format, as JSON. They are part of the cache key. */
  settings?: unknown;
}

/** What the records of one kind of file mean. */
export interface RecordFormat<Value = unknown> {
  /** Increment this whenever the rows change, since they are cached. */
  version: number;
  container: Container;
  schema: z.ZodType<Value>;
  /** How to fix a record that cannot be read. */
  fix: string;
  /** Also compute the file's SHA-256. */
  hashes?: boolean;
  /** For JSON lines. In a record that is `skimmed`, these two members are empty. */
  skim?: SkimRule;
  /**
   * Returns the function that turns the file's records into rows, in order. It may keep state, but for a file that
   * `grows` it may start at any record.
   */
  rowsOf(
    file: RecordFile,
  ): (record: Value, text: string, add: (row: Row) => void, skimmed: Skimmed | null) => void;
  /** The files that a record refers to and includes. Unlike `companions`, they are known only once it is read. */
  includedFiles?(record: Value, file: RecordFile): string[];
  /** All the text that an unscoped search covers in a record. Only needed for a file with a `layout`. */
  textsOf?(record: Value, file: RecordFile): { turns: Omit<Turn, "parent">[]; reasons?: string[] };
}

export type FormatLoader = (file: RecordFile) => Promise<RecordFormat>;
