import { statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import { cacheFile, readCachedBytes, writeCachedBytes } from "../../../lib/io/cache";
import { sha256Of } from "../../../lib/io/digest";
import { type FileVersion, withFile } from "../../../lib/io/range-file";
import { ThreadPool } from "../../../lib/thread-pool";
import type { ThreadApi } from "./protocol";

// Each costs about 50 MB, and more than these would take a run past 600 MB.
const MAX_DEFAULT_THREADS = 6;
const INLINE_BYTES = 1_000_000;
// A file system's clock can be this coarse, so a newer file could change again without its timestamp changing.
const SETTLED_MS = 2000;

/** A job's threads, and the SHA-256 digests that it computes on them. Digests are cached by file identity. */
export class Threads {
  readonly pool: ThreadPool<ThreadApi>;
  readonly hashing = { done: 0, total: 0 };
  onHashed: () => void = () => undefined;

  private constructor(count: number) {
    this.pool = new ThreadPool(new URL("scoring-thread.js", import.meta.url), count, {
      onEvent: (bytes) => {
        this.hashing.done += Number(bytes);
        this.onHashed();
      },
    });
  }

  /** Cancelling stops the threads at once, and `work` then fails with the signal's reason. */
  static async during<Result>(
    { count, signal }: { count?: number | undefined; signal: AbortSignal },
    work: (threads: Threads) => Promise<Result>,
  ): Promise<Result> {
    signal.throwIfAborted();
    const threads = new Threads(count ?? Math.min(availableParallelism(), MAX_DEFAULT_THREADS));
    const stop = (): void => void threads.pool.close();
    signal.addEventListener("abort", stop);
    try {
      return await work(threads);
    } catch (error) {
      signal.throwIfAborted();
      throw error;
    } finally {
      signal.removeEventListener("abort", stop);
      await threads.pool.close();
    }
  }

  /** The SHA-256 of a file, or of a range of its bytes. It is safe to start many, and to await them in order later. */
  sha256(file: FileVersion, range?: { start: number; length: number }): Promise<string> {
    const digest = this.digest(file, range);
    digest.catch(() => undefined);
    return digest;
  }

  private async digest(file: FileVersion, range?: { start: number; length: number }): Promise<string> {
    const { start, length } = withFile(file, ({ size }) => range ?? { start: 0, length: size });
    if (length <= INLINE_BYTES) return sha256Of(withFile(file, (opened) => opened.read(start, length)));
    const cache = cacheFile("digest", [2, resolve(file.path), file.stamp, start, length]);
    const known = await readCachedBytes(cache);
    if (known !== null) return known.toString("hex");
    const isSettled = Date.now() - statSync(file.path).ctimeMs > SETTLED_MS;
    this.hashing.total += length;
    const digest = await this.pool.use(({ call }) => call("sha256", { file, start, length }));
    if (isSettled) await writeCachedBytes(cache, [Buffer.from(digest, "hex")]);
    return digest;
  }
}
