import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import * as z from "zod";
import { describeError, isAbort, UserError } from "../../lib/errors";
import { type LineSpan, parseLine, scanLines } from "../../lib/formats/json-lines";
import { cacheFile, fileIdentity, readCached, writeCached } from "../../lib/io/cache";
import { Digester } from "../../lib/io/digest";
import { isStoredPlain, plainChunks } from "../../lib/io/plain-text";
import { SpanReader } from "../../lib/io/span-reader";
import { witnessOf } from "../../lib/io/witness";
import { type Finding, finding, firstFew, placeAt } from "../findings/finding";

/** How the lines of one kind of file are read, and what the index keeps of each. */
export interface LineFormat<Row, Digest> {
  /** With `version`, names its entries in the cache. */
  name: string;
  version: number;
  row: z.ZodType<Row>;
  digest: z.ZodType<Digest>;
  toDigest: (row: Row, line: string) => Digest;
  /** How to get a good copy of a damaged file. */
  mend: string;
  /** Its writer appends to it, so an index goes on from where the last one stopped. Such a file is not hashed. */
  grows?: boolean;
}

export interface IndexedLine<Digest> extends LineSpan {
  digest: Digest;
}

// Reading a smaller file again is as quick as reading its index.
const CACHE_FROM_BYTES = 1_000_000;
const KEPT_PROBLEMS = 100;

/** How far a growing file was read. Its last line may have been unfinished, so the next reading starts there. */
const frontierSchema = z.object({
  line: z.number(),
  offset: z.number(),
  end: z.number(),
  witness: z.string(),
  problemsBefore: z.number(),
});
type Frontier = z.infer<typeof frontierSchema>;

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
  private frontier: Frontier | null = null;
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
      if (!(await this.restore())) await this.scan();
    } catch (error) {
      if (isAbort(error)) throw error;
      this.failure = describeError(error, this.file);
    }
  }

  /** Builds it only if little is left to read, and says whether it did. */
  async buildIfQuick(): Promise<boolean> {
    try {
      if (await this.restore()) return true;
      if (this.storedBytes - this.readBytes >= CACHE_FROM_BYTES) return false;
      await this.scan();
      return true;
    } catch {
      return false;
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
    if (this.identity !== (await fileIdentity(this.file)) && !(await this.hasOnlyGrown())) {
      throw new UserError(`${this.file} has changed since it was opened. Open the run again.`);
    }
    return this.spans.read(span);
  }

  async readRow(span: LineSpan): Promise<Row> {
    const parsed = parseLine(await this.readText(span), this.format.row);
    if ("problem" in parsed) throw new UserError(`Line ${span.line} of ${this.file} ${parsed.problem}.`);
    return parsed.value;
  }

  /** Since this index, or the one given, was made. */
  private async hasOnlyGrown(
    { frontier, storedBytes }: Pick<Saved<Digest>, "frontier" | "storedBytes"> = this.saved(),
  ): Promise<boolean> {
    if (!frontier || (await stat(this.file)).size <= storedBytes) return false;
    return frontier.witness === (await witnessOf(this.file, frontier.end));
  }

  private async scan(): Promise<void> {
    const { file, format, signal } = this;
    const digester = format.grows ? null : new Digester();
    const witnessBefore = await witnessOf(file, this.storedBytes);
    const from = this.frontier ?? { line: 1, offset: 0 };
    const chunks = plainChunks(file, {
      signal,
      start: from.offset,
      onProgress: (bytes) => (this.readBytes = bytes),
    });
    let last = { ...from, length: 0, problemsBefore: this.problemCount };
    const add = (span: LineSpan, text: string | null): void => {
      last = { ...span, problemsBefore: this.problemCount };
      const parsed = parseLine(text, format.row);
      if ("value" in parsed) this.lines.push({ ...span, digest: format.toDigest(parsed.value, text ?? "") });
      else if (this.problemCount++ < KEPT_PROBLEMS)
        this.problems.push({ line: span.line, problem: parsed.problem });
    };
    const stopped = await scanLines(digester?.through(chunks) ?? chunks, add, from).catch(
      (error: unknown) => {
        // Each append stops the reading of a live file, which would never get through unless it kept what it had.
        if (isAbort(error) && format.grows) return error as Error;
        throw error;
      },
    );
    const { line, offset, length, problemsBefore } = last;
    const end = offset + length;
    const witness = await witnessOf(file, end);
    // Of a file that was replaced meanwhile, that witness would vouch for lines that it does not have.
    const canGoOn =
      format.grows &&
      (await isStoredPlain(file)) &&
      witnessBefore === (await witnessOf(file, this.storedBytes));
    this.frontier = canGoOn ? { line, offset, end, problemsBefore, witness } : null;
    if (stopped) [this.identity, this.storedBytes] = ["", Math.min(end, this.storedBytes - 1)];
    this.sha256 = digester?.finish().sha256 ?? null;
    const isSound = this.identity === (await fileIdentity(file)) || (await this.hasOnlyGrown());
    if (end >= CACHE_FROM_BYTES && isSound)
      await writeCached(this.cacheEntry(), JSON.stringify(this.saved()));
    if (stopped) throw stopped;
  }

  private cacheEntry(): string {
    const { name, version, grows } = this.format;
    return cacheFile("index", [name, version, grows ? resolve(this.file) : this.identity]);
  }

  private saved(): Saved<Digest> {
    const { identity, storedBytes, frontier, lines, sha256, problems, problemCount } = this;
    return { identity, storedBytes, frontier, lines, sha256, problems, problemCount };
  }

  /** Takes what still holds of a cached index, and says whether that is all of the file. */
  private async restore(): Promise<boolean> {
    this.storedBytes = (await stat(this.file)).size;
    this.identity = await fileIdentity(this.file);
    const saved = await readCached(this.cacheEntry(), savedSchema(this.format.digest));
    if (!saved) return false;
    const { frontier } = saved;
    if (saved.identity === this.identity) {
      Object.assign(this, saved, { readBytes: this.storedBytes });
      return true;
    }
    if (!frontier || !(await this.hasOnlyGrown(saved))) return false;
    this.lines = saved.lines.filter(({ line }) => line < frontier.line);
    this.problems = saved.problems.filter(({ line }) => line < frontier.line);
    [this.frontier, this.problemCount, this.readBytes] = [frontier, frontier.problemsBefore, frontier.offset];
    return false;
  }
}

interface Saved<Digest> {
  identity: string;
  storedBytes: number;
  frontier: Frontier | null;
  lines: IndexedLine<Digest>[];
  sha256: string | null;
  problems: { line: number; problem: string }[];
  problemCount: number;
}

function savedSchema<Digest>(digest: z.ZodType<Digest>): z.ZodType<Saved<Digest>> {
  return z.object({
    identity: z.string(),
    storedBytes: z.number(),
    frontier: frontierSchema.nullable(),
    lines: z.array(z.object({ line: z.number(), offset: z.number(), length: z.number(), digest })),
    sha256: z.string().nullable(),
    problems: z.array(z.object({ line: z.number(), problem: z.string() })),
    problemCount: z.number(),
  });
}
