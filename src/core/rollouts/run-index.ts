import { statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { builtFile } from "../../lib/built-file";
import { UserError } from "../../lib/errors";
import { TRUNCATED } from "../../lib/formats/json";
import { type LineSpan, parseLine } from "../../lib/formats/json-lines";
import { trimCache } from "../../lib/io/cache";
import { pacer } from "../../lib/pace";
import { displayPath } from "../../lib/paths";
import { sum } from "../../lib/stats/basic";
import { oneLine } from "../../lib/text";
import { ThreadPool } from "../../lib/thread-pool";
import type { Container, Need } from "../containers/container";
import { type Finding, finding, firstFew, placeAt } from "../findings/finding";
import { type FileIndex, hasIncludedFileChanged, indexFile, recordIdentity } from "./file-index";
import { gapOfEmptyValidation, gapsIn, gapsOfFiles } from "./gaps";
import type { Gap } from "./overview";
import { cacheEntryOf, loadIndex, rememberIndex, saveIndex } from "./index-cache";
import type { FormatLoader, RecordFile, RecordFormat } from "./record-format";
import { countLines, numberIn, type Segment } from "./segment";
import { MAX_OPEN_COLUMNS, type SegmentBuilder } from "./segment-builder";

// Parsing a smaller run again is as fast as loading its cached indexes.
const CACHE_FROM_BYTES = 1_000_000;
// Starting a thread takes as long as indexing this many bytes.
const THREADS_FROM_BYTES = 30_000_000;
// Each helper thread costs about 70 MB.
const MAX_HELPERS = 5;
// Enough for the garbage of several files, so that the collector does not copy each file's prompts.
const NURSERY_MB = 24;

export interface IndexThreadApi {
  /** Indexes the file, and caches that under `entry`. */
  index(parameters: { record: RecordFile; entry: string }): FileIndex;
}

export interface IndexedFile {
  readonly record: RecordFile;
  readonly format: RecordFormat;
  /** Null until the file has been read. */
  index: FileIndex | null;
}

/** One listed record cannot be read, though its file has not changed. */
export class BadRecordError extends UserError {}

/** The file has changed since it was indexed, for example because a trainer is still writing it. */
export class ChangedFileError extends UserError {}

interface Slot extends IndexedFile {
  entry: string;
  bytes: number;
  readBytes: number;
  earlier: FileIndex | null;
  /** The rows so far, while this thread reads the file. */
  builder: SegmentBuilder | null;
  restoring?: Promise<void>;
  reading: Promise<void> | null;
  reader: ReturnType<Container["open"]> | null;
}

/** The indexes of a run's files, loaded from the cache or built on all cores. Usable while still being built. */
export class RunIndex {
  private readonly isCached: boolean;

  static async open(records: RecordFile[], loadFormat: FormatLoader, signal: AbortSignal): Promise<RunIndex> {
    const slots: Slot[] = [];
    for (const record of records) {
      const format = await loadFormat(record);
      const entry = cacheEntryOf(record, format);
      const unread = { index: null, earlier: null, builder: null, reading: null, reader: null };
      const bytes = sum([record.file, ...(record.companions ?? [])].map(sizeOf));
      slots.push({ record, format, entry, bytes, readBytes: 0, ...unread });
    }
    return new RunIndex(slots, signal);
  }

  private constructor(
    private readonly slots: Slot[],
    private readonly signal: AbortSignal,
  ) {
    this.isCached = sum(slots.map(({ bytes }) => bytes)) >= CACHE_FROM_BYTES;
  }

  get files(): readonly IndexedFile[] {
    return this.slots;
  }

  /** The fraction of bytes read. */
  get progress(): number {
    const { slots } = this;
    const read = sum(slots.map(({ index, bytes, readBytes }) => (index ? bytes : readBytes)));
    return Math.min(1, read / Math.max(1, sum(slots.map(({ bytes }) => bytes))));
  }

  get rowsSoFar(): number {
    return sum(this.slots.map(({ index, builder }) => (index?.segment ?? builder)?.rows ?? 0));
  }

  /** The rows that have been read so far, by file. */
  segments(): { record: RecordFile; segment: Segment }[] {
    return this.slots.flatMap(({ record, index, builder }) => {
      const segment = index?.segment ?? builder?.snapshot();
      return segment ? { record, segment } : [];
    });
  }

  async build(): Promise<void> {
    await this.restore();
    const waiting = this.slots.filter(({ index }) => !index);
    const isLarge = sum(waiting.slice(1).map(({ bytes }) => bytes)) >= THREADS_FROM_BYTES;
    const helpers = isLarge ? Math.min(availableParallelism() - 1, MAX_HELPERS, waiting.length - 1) : 0;
    const pool = new ThreadPool<IndexThreadApi>(builtFile("index-thread.js"), helpers, {
      nurseryMb: NURSERY_MB,
    });
    const stop = (): void => void pool.close();
    const workOn = async (read: (slot: Slot) => Promise<void>): Promise<void> => {
      for (const slot of waiting) if (!slot.reading) await (slot.reading = read(slot));
    };
    const help = (): Promise<unknown> =>
      pool.use(({ call }) => {
        const there = async (slot: Slot): Promise<void> => {
          const { record, entry } = slot;
          slot.index = rememberIndex(entry, await call("index", { record, entry }));
        };
        // Keep a second file queued for each helper, since this thread may be too busy to receive the first result.
        return Promise.all([workOn(there), workOn(there)]);
      });
    if (helpers > 0) this.signal.addEventListener("abort", stop);
    try {
      // This thread takes the first file, whose rows can then be listed as they come.
      await Promise.all([workOn((slot) => this.readHere(slot)), ...Array.from({ length: helpers }, help)]);
      await Promise.all(waiting.map(async ({ reading }) => reading));
    } catch (error) {
      this.signal.throwIfAborted();
      throw error;
    } finally {
      this.signal.removeEventListener("abort", stop);
      // No need to wait for the threads to exit.
      stop();
    }
    if (this.isCached && waiting.length > 0) await trimCache();
  }

  /** Reads these files before any others. */
  async buildFirst(isWanted: (record: RecordFile) => boolean): Promise<void> {
    const wanted = this.slots.filter(({ record }) => isWanted(record));
    await this.restore(wanted);
    for (const slot of wanted) if (!slot.index) await (slot.reading ??= this.readHere(slot));
  }

  /** Builds the index only if little is left to read. Returns whether it did. */
  async buildIfQuick(): Promise<boolean> {
    await this.restore();
    const unread = this.slots.map(({ index, bytes, earlier }) =>
      index ? 0 : bytes - (earlier?.resumePoint?.offset ?? 0),
    );
    if (sum(unread) >= CACHE_FROM_BYTES) return false;
    await this.build();
    return true;
  }

  /** Whether every record of these files is in the index. */
  isWhole(files: readonly IndexedFile[] = this.files): boolean {
    return files.every(({ index }) => index?.problemCount === 0 && index.failure === null);
  }

  async gaps(files: readonly IndexedFile[] = this.files): Promise<Gap[]> {
    const isDocument = ({ format }: IndexedFile): boolean => format.container.unit === "file";
    const skipped = files.filter((file) => isDocument(file) && file.index && !this.isWhole([file]));
    const gaps = gapsOfFiles(
      skipped.map(({ record }) => record.file),
      files.filter(isDocument).length,
    );
    for (const { record, format, index } of files.filter((file) => !isDocument(file))) {
      if (!index) continue;
      const { problems, problemCount: skippedLines, failure, segment } = index;
      const last = problems.at(-1);
      const lastGood = segment.rows === 0 ? 0 : numberIn(segment.numbers.get("line"), segment.rows - 1);
      const endsMidLine = last?.problem === TRUNCATED && last.line > lastGood;
      const firstSkipped = problems[0]?.line ?? null;
      const readLines = skippedLines > 0 ? countLines(segment) : undefined;
      const damage = { skippedLines, firstSkipped, readLines, endsMidLine, failure };
      gaps.push(...(await gapsIn(record, damage, format.container.unit)));
    }
    const validation = files.filter(({ record }) => record.split === "validation");
    const lastStep = validation.reduce((most, { record }) => Math.max(most, record.step ?? most), -Infinity);
    const latest = validation.filter(({ record }) => record.step === lastStep);
    if (latest[0] && this.isWhole(latest) && latest.every(({ index }) => index?.segment.rows === 0))
      gaps.push(gapOfEmptyValidation(latest[0].record.file));
    const [message] = files.flatMap(describeSkippedFields);
    return message === undefined ? gaps : [...gaps, { message, isCutShort: false }];
  }

  findings(): Finding[] {
    const wide = this.slots.flatMap((slot) =>
      describeSkippedFields(slot).map((message) => finding("bad-file", placeAt(slot.record.file), message)),
    );
    const damaged = this.slots.flatMap(({ record: { file }, format: { container, fix }, index }) => {
      if (!index) return [];
      const skipped = index.problems.map(({ line, problem }) =>
        finding(
          "bad-line",
          placeAt(file, line),
          `This ${container.unit} ${problem}, and was skipped. ${fix}`,
        ),
      );
      const unread = index.failure === null ? [] : [finding("bad-file", placeAt(file), index.failure)];
      return [...unread, ...firstFew(skipped, index.problemCount)];
    });
    return [...damaged, ...firstFew(wide)];
  }

  /** Returns the record's stored text and its parsed value. */
  async read(
    record: RecordFile,
    span: LineSpan & { checksum: number },
    need?: Need,
  ): Promise<{ text: string; value: unknown }> {
    const slot = this.slotOf(record);
    const { container, schema } = slot.format;
    slot.reader ??= container.open(record.file, this.signal);
    const { text, checksum, problem } = await slot.reader(span, need);
    // In a changed file, the offset could point at a different record.
    if (checksum !== span.checksum) throw changedError(record);
    this.assertUnchanged(record);
    const parsed = problem === undefined ? parseLine(text, schema) : { problem };
    if ("problem" in parsed) throw new BadRecordError(`${record.file}:${span.line} ${parsed.problem}.`);
    return { text, value: parsed.value };
  }

  /** Unless a file is append-only, any change invalidates its rows, its hash and its audit. */
  assertUnchanged(record: RecordFile): void {
    const { index } = this.slotOf(record);
    if (!record.grows && index && index.identity !== recordIdentity(record)) throw changedError(record);
  }

  private byRecord: Map<RecordFile, Slot> | undefined;

  private slotOf(record: RecordFile): Slot {
    this.byRecord ??= new Map(this.slots.map((slot) => [slot.record, slot]));
    return this.byRecord.get(record) as Slot;
  }

  /** Loads these files' indexes from the cache, once each. */
  private async restore(slots: Slot[] = this.slots): Promise<void> {
    const load = async (slot: Slot): Promise<void> => {
      const identity = identityOf(slot.record);
      const index = await loadIndex(slot.entry, identity);
      if (index?.identity === identity && !hasIncludedFileChanged(index)) slot.index = index;
      else slot.earlier = index?.resumePoint ? index : null;
    };
    const pace = pacer(this.signal);
    for (const slot of this.isCached ? slots : []) {
      await pace();
      await (slot.restoring ??= load(slot));
    }
  }

  private async readHere(slot: Slot): Promise<void> {
    const { record, format, entry, earlier } = slot;
    const index = await indexFile(record, format, {
      signal: this.signal,
      earlier,
      onProgress(bytes, builder) {
        slot.readBytes = bytes;
        slot.builder = builder;
      },
    });
    if (this.isCached) await saveIndex(entry, index);
    this.signal.throwIfAborted();
    Object.assign(slot, {
      index: this.isCached ? rememberIndex(entry, index) : index,
      earlier: null,
      builder: null,
    });
  }
}

function describeSkippedFields({ record, index }: IndexedFile): string[] {
  if (index?.skippedField == null) return [];
  return [
    `${displayPath(record.file)} has more than ${MAX_OPEN_COLUMNS} fields, so "${oneLine(index.skippedField, 80)}" and any later ones cannot be queried, counted or exported. Remove the columns that you do not need.`,
  ];
}

function changedError({ file }: RecordFile): UserError {
  return new ChangedFileError(`${file} has changed since it was opened. Open the run again.`);
}

/** Errors are ignored here, and reported when the file is read. */
function sizeOf(file: string): number {
  try {
    return statSync(file).size;
  } catch {
    return 0;
  }
}

function identityOf(record: RecordFile): string {
  try {
    return recordIdentity(record);
  } catch {
    return "gone";
  }
}
