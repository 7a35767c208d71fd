import { type FileHandle, open } from "node:fs/promises";
import { UserError } from "../../../lib/errors";
import { isStoredPlain, plainChunks } from "../../../lib/io/plain-text";
import { stampOf } from "../../../lib/io/range-file";
import { witnessOfOpen } from "../../../lib/io/witness";
import type { Parser } from "../formats/format";
import { parserFor } from "../formats/formats";
import { Log } from "./log";

const CHUNK_BYTES = 1 << 20;
// Past this, what has no end of line is no line.
const MAX_PENDING_BYTES = 256_000_000;
export const SETTLED_MS = 5000;

/** Follows one file. Each update reads from where the last one stopped, unless the file has been cut or replaced. */
export class LogReader {
  log: Log;
  private parser: Parser | null = null;
  private offset = 0;
  private witness = "";
  private state = "";
  private dropRest: () => void = () => undefined;
  private updating: Promise<unknown> = Promise.resolve();

  constructor(readonly file: string) {
    this.log = new Log(file);
  }

  /** `isFinal` takes an unfinished last line as it is, for a reader who will not look again. */
  update({ isFinal = false }: { isFinal?: boolean } = {}): Promise<Log> {
    const updated = this.updating.then(async () => {
      const handle = await open(this.file);
      await this.readFrom(handle, isFinal).finally(() => handle.close());
      return this.log;
    });
    this.updating = updated.catch(() => undefined);
    return updated;
  }

  private async readFrom(handle: FileHandle, isFinal: boolean): Promise<void> {
    const stats = await handle.stat();
    if (!stats.isFile()) throw new UserError(`${this.file} is not a file. Name the log itself.`);
    const isSettled = isFinal || Date.now() - stats.mtimeMs > SETTLED_MS;
    const state = `${stampOf(stats)} ${String(isSettled)}`;
    if (state === this.state) return;
    this.state = "";
    this.dropRest();
    // Packed or UTF-16 bytes cannot be resumed.
    const isPlain = await isStoredPlain(this.file);
    if (!isPlain || this.offset === 0 || (await witnessOfOpen(handle, this.offset)) !== this.witness) {
      [this.log, this.parser, this.offset] = [
        Object.assign(new Log(this.file), { revision: this.log.revision }),
        null,
        0,
      ];
    }

    let [pending, filled, unused] = [Buffer.allocUnsafe(2 * CHUNK_BYTES), 0, 0];
    const parse = (): void => {
      const bytes = pending.subarray(0, filled);
      let used = (this.parser ??= parserFor(this.log, bytes)).read(bytes);
      if (filled - used > MAX_PENDING_BYTES) {
        this.parser.dropRest();
        used = filled;
      }
      pending.copyWithin(0, used, filled);
      this.offset += used;
      unused = filled -= used;
      this.witness = "";
    };
    for await (const chunk of isPlain ? chunksFrom(handle, this.offset) : plainChunks(this.file)) {
      if (filled + chunk.length > pending.length)
        pending = Buffer.concat([pending.subarray(0, filled)], 2 * (filled + chunk.length));
      filled += chunk.copy(pending, filled);
      // A parser looks at its unused bytes again each time, so a long line waits until they have doubled.
      if (filled >= Math.min(2 * unused, MAX_PENDING_BYTES + 1)) parse();
    }
    if (filled > unused) parse();
    this.dropRest = this.log.checkpoint();
    this.parser?.readRest(pending.subarray(0, filled), isSettled);
    this.log.revision++;
    this.witness = await witnessOfOpen(handle, this.offset);
    this.state = state;
  }
}

/** The next chunk is read while the one before is parsed. Each is valid until the next is asked for. */
async function* chunksFrom(handle: FileHandle, start: number): AsyncGenerator<Buffer> {
  const read = (into: Buffer, at: number): Promise<Buffer> =>
    handle.read(into, 0, CHUNK_BYTES, at).then(({ bytesRead }) => into.subarray(0, bytesRead));
  let [one, other] = [Buffer.allocUnsafe(CHUNK_BYTES), Buffer.allocUnsafe(CHUNK_BYTES)];
  for (let [at, next] = [start, read(one, start)]; ; [one, other] = [other, one]) {
    const chunk = await next;
    if (chunk.length === 0) return;
    next = read(other, (at += chunk.length));
    // If the parser throws, nobody waits for it.
    next.catch(() => undefined);
    yield chunk;
  }
}
