import { stat } from "node:fs/promises";
import * as z from "zod";
import { describeError, isAbort, UserError } from "../../lib/errors";
import { type LineSpan, parseLine, scanLines } from "../../lib/formats/json-lines";
import { cacheFile, fileIdentity, readCached, writeCached } from "../../lib/io/cache";
import { Digester } from "../../lib/io/digest";
import { plainChunks } from "../../lib/io/plain-text";
import { SpanReader } from "../../lib/io/span-reader";
import { type Finding, finding, firstFew, placeAt } from "../findings/finding";

/** How the lines of one kind of file are read, and what the index keeps of each. */
export interface LineFormat<Row, Digest> {
  /** With `version`, names its entries in the cache. */
  name: string;
  version: number;
  row: z.ZodType<Row>;
  digest: z.ZodType<Digest>;
  toDigest: (row: Row) => Digest;
  /** How to get a good copy of a damaged file. */
  mend: string;
}

export interface IndexedLine<Digest> extends LineSpan {
  digest: Digest;
}

// Reading a smaller file again is as quick as reading its index.
const CACHE_FROM_BYTES = 1_000_000;
const KEPT_PROBLEMS = 100;

/** The byte offsets of a JSON-lines file, with a digest of each line. It can be used while it is built. */
export class LineIndex<Row, Digest> {
  lines: IndexedLine<Digest>[] = [];
  /** Of the plain text; null until the whole file has been read. */
  sha256: string | null = null;
  storedBytes = 0;
  readBytes = 0;
  private problems: { line: number; problem: string }[] = [];
  private problemCount = 0;
  private failure: string | null = null;
  private identity = "";
  private readonly spans: SpanReader;

  constructor(
    readonly file: string,
    private readonly format: LineFormat<Row, Digest>,
    private readonly signal: AbortSignal,
  ) {
    this.spans = new SpanReader(file, signal);
  }

  /** Whether every line of the file is in the index. */
  get isWhole(): boolean {
    return this.problemCount === 0 && this.failure === null;
  }

  /** A file that cannot be read to its end keeps the lines before the fault, and says so in `findings`. */
  async build(): Promise<void> {
    try {
      this.storedBytes = (await stat(this.file)).size;
      this.identity = await fileIdentity(this.file);
      const cache = cacheFile("index", [this.format.name, this.format.version, this.identity]);
      if (await this.restore(cache)) return;
      const plainBytes = await this.scan();
      if (plainBytes >= CACHE_FROM_BYTES && this.identity === (await fileIdentity(this.file)))
        await this.save(cache);
    } catch (error) {
      if (isAbort(error)) throw error;
      this.failure = describeError(error, this.file);
    }
  }

  findings(): Finding[] {
    const { file, format } = this;
    const skipped = this.problems.map(({ line, problem }) =>
      finding("bad-line", placeAt(file, line), `This line ${problem}, and was skipped. ${format.mend}`),
    );
    const unread = this.failure === null ? [] : [finding("bad-file", placeAt(file), this.failure)];
    return [...unread, ...firstFew(skipped, this.problemCount)];
  }

  async readText(span: LineSpan): Promise<string> {
    // Offsets into a changed file could give another row, and pass it off as this one.
    if (this.identity !== (await fileIdentity(this.file))) {
      throw new UserError(`${this.file} has changed since it was opened. Open the run again.`);
    }
    return this.spans.read(span);
  }

  async readRow(span: LineSpan): Promise<Row> {
    const parsed = parseLine(await this.readText(span), this.format.row);
    if ("problem" in parsed) throw new UserError(`Line ${span.line} of ${this.file} ${parsed.problem}.`);
    return parsed.value;
  }

  private async scan(): Promise<number> {
    const digester = new Digester();
    const chunks = plainChunks(this.file, {
      signal: this.signal,
      onProgress: (bytes) => (this.readBytes = bytes),
    });
    await scanLines(digester.through(chunks), (span, text) => {
      const parsed = parseLine(text, this.format.row);
      if ("value" in parsed) this.lines.push({ ...span, digest: this.format.toDigest(parsed.value) });
      else if (this.problemCount++ < KEPT_PROBLEMS)
        this.problems.push({ line: span.line, problem: parsed.problem });
    });
    const { sha256, bytes } = digester.finish();
    this.sha256 = sha256;
    return bytes;
  }

  private save(cache: string): Promise<void> {
    const { lines, sha256, problems, problemCount } = this;
    return writeCached(cache, JSON.stringify({ lines, sha256, problems, problemCount }));
  }

  private async restore(cache: string): Promise<boolean> {
    const saved = await readCached(
      cache,
      z.object({
        lines: z.array(
          z.object({ line: z.number(), offset: z.number(), length: z.number(), digest: this.format.digest }),
        ),
        sha256: z.string(),
        problems: z.array(z.object({ line: z.number(), problem: z.string() })),
        problemCount: z.number(),
      }),
    );
    if (!saved) return false;
    ({
      lines: this.lines,
      sha256: this.sha256,
      problems: this.problems,
      problemCount: this.problemCount,
    } = saved);
    this.readBytes = this.storedBytes;
    return true;
  }
}
