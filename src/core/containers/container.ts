import type { LineSpan } from "../../lib/formats/json-lines";
import type { PrefixChecksum } from "../../lib/io/prefix-checksum";
import type { Skimmer } from "./skim";

/**
 * How records are stored in a file. A container yields each record as JSON text, without interpreting it. In a file
 * with rows instead of lines, `line` is the 1-based row number, and the rest of the span may be 0.
 */
export interface Container {
  /** What messages call a record. */
  unit: "line" | "row" | "sample" | "file";
  /** Reports every record in order. If it throws, the records before the error still count. */
  scan(file: string, options: ScanOptions, onRecord: OnRecord): Promise<ScanEnd>;
  /** Returns a function that reads scanned records in any order. */
  open(file: string, signal: AbortSignal): (span: LineSpan, need?: Need) => Promise<StoredRecord>;
}

/** `text`: only the turns and the judges' reasons are needed, as in a search, so the rest may be omitted. */
export type Need = "text";

export interface StoredRecord {
  text: string;
  /** A 32-bit hash of the record. Marks store it, so how it is computed must never change. */
  checksum: number;
  /** Why the record is unreadable, in a file that was listed without reading each record. Completes "This line …". */
  problem?: string;
}

/** `text` is null for a record that is too long, or that has a `problem`, which completes "This line …". */
export type OnRecord = (span: LineSpan, text: string | null, checksum: number, problem?: string) => void;

export interface ScanOptions {
  signal: AbortSignal;
  /** Called with the number of stored bytes read so far. */
  onProgress: (bytes: number) => void;
  /** The file is appended to, so the scan should return a resume point. */
  grows?: boolean;
  /** From an earlier scan of a file that still starts with the same bytes. */
  from?: ResumePoint | null;
  /** Also compute the SHA-256 of the plain text. */
  hashes?: boolean;
  /** Read each record, even if the file has summaries of them. */
  inFull?: boolean;
  /** For JSON lines: a fast path for files that do not grow. */
  skimmer?: Skimmer;
}

export interface ScanEnd {
  sha256?: string;
  resumePoint?: ResumePoint;
  /** The scan was cancelled, but reached `resumePoint`. */
  isStopped?: boolean;
}

/** The last record of a growing file may have been unfinished, so the next scan starts with that record again. */
export interface ResumePoint {
  line: number;
  offset: number;
  /** The checksum of all bytes read. */
  prefix: PrefixChecksum;
}
