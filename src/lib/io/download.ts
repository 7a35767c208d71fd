import { createReadStream } from "node:fs";
import { type FileHandle, open, rm } from "node:fs/promises";
import { nullIfMissing } from "../errors";
import { plural } from "../text";
import { displayUrl } from "../urls";
import { type Digest, Digester } from "./digest";
import { type HttpClient, type HttpResponse, HttpStatusError } from "./http";
import { type RetryOptions, TransientError, withRetries } from "./retry";
import { commit } from "./safe-write";

export const PART_SUFFIX = ".part";

export interface DownloadRequest {
  url: URL;
  file: string;
  /** What the publisher vouches for. Only a file with a hash is resumed, since only then is a splice caught. */
  expected: { sha256: string; bytes: number | null } | null;
  /** For a file with no hash: says what is wrong with the finished download, or null. */
  inspect: (part: string) => Promise<string | null>;
  /** Gets the count of the file's bytes that are on disk. */
  onProgress: (bytes: number) => void;
}

/** The bytes arrived, and are wrong. */
class CorruptDownloadError extends TransientError {}

/**
 * Downloads into `<file>.part` and renames that once it has passed its check, so that an earlier copy
 * outlives any failure. The caller keeps other processes out of the folder.
 */
export async function download(
  http: HttpClient,
  request: DownloadRequest,
  retry: RetryOptions,
): Promise<Digest> {
  const part = request.file + PART_SUFFIX;
  let furthest = 0;
  let reached = 0;
  const onProgress = (bytes: number): void => {
    reached = bytes;
    request.onProgress(bytes);
  };
  try {
    return await withRetries(retry, async () => {
      try {
        const digest = await attempt(http, { ...request, onProgress }, part);
        await commit(part, request.file);
        return digest;
      } catch (error) {
        const resumable = request.expected !== null && !(error instanceof CorruptDownloadError);
        if (!resumable) await rm(part, { force: true });
        else if (error instanceof TransientError) error.madeProgress = reached > furthest;
        furthest = Math.max(furthest, reached);
        throw error;
      }
    });
  } catch (error) {
    if (reached === 0) await rm(part, { force: true });
    throw error;
  }
}

async function attempt(http: HttpClient, request: DownloadRequest, part: string): Promise<Digest> {
  const { url, expected } = request;
  const kept = expected ? await digestPart(part) : new Digester();
  const keptBytes = kept.bytes;
  request.onProgress(keptBytes);
  const isComplete = keptBytes > 0 && keptBytes >= (expected?.bytes ?? Infinity);
  const digester = isComplete ? kept : await receive(http, request, part, kept);
  const digest = digester.finish();
  const fault = expected ? describeDifference(digest, expected) : await request.inspect(part);
  if (fault === null) return digest;
  if (digester === kept && keptBytes > 0) {
    // The bytes kept from before may be the wrong ones, so the server gets a fresh start.
    await rm(part, { force: true });
    return attempt(http, request, part);
  }
  throw new CorruptDownloadError(`What ${displayUrl(url)} sent ${fault}.`);
}

/** Adds to the part if the server resumes it, and otherwise writes it anew. Gives the digester of its content. */
async function receive(
  http: HttpClient,
  request: DownloadRequest,
  part: string,
  kept: Digester,
): Promise<Digester> {
  const rest = kept.bytes > 0 ? await getFrom(http, request.url, kept.bytes) : null;
  const response = rest ?? (await http.get(request.url));
  const digester = rest?.status === 206 ? kept : new Digester();
  let handle: FileHandle | undefined;
  try {
    handle = await open(part, digester === kept ? "a" : "w");
    for await (const chunk of response.body) {
      await handle.appendFile(chunk);
      digester.add(chunk);
      request.onProgress(digester.bytes);
      // The check will fail now, and a body without end must not fill the disk.
      if (digester.bytes > (request.expected?.bytes ?? Infinity)) break;
    }
  } finally {
    response.discard();
    await handle?.close();
  }
  return digester;
}

/** The rest of the file (206), all of it (200), or null if the server's idea of the range is of no use. */
async function getFrom(http: HttpClient, url: URL, offset: number): Promise<HttpResponse | null> {
  try {
    // The offset counts plain bytes, so the range must not be one of a compressed body.
    const response = await http.get(url, { range: `bytes=${offset}-`, "accept-encoding": "identity" });
    const fits = response.header("content-range")?.startsWith(`bytes ${offset}-`);
    if (response.status !== 206 || (fits && !response.header("content-encoding"))) return response;
    response.discard();
    return null;
  } catch (error) {
    if (error instanceof HttpStatusError && error.status === 416) return null;
    throw error;
  }
}

async function digestPart(part: string): Promise<Digester> {
  const digester = new Digester();
  try {
    for await (const chunk of createReadStream(part) as AsyncIterable<Buffer>) digester.add(chunk);
  } catch (error) {
    nullIfMissing(error);
  }
  return digester;
}

function describeDifference(
  digest: Digest,
  expected: { sha256: string; bytes: number | null },
): string | null {
  if (digest.sha256 === expected.sha256) return null;
  if (expected.bytes === null || digest.bytes === expected.bytes)
    return "does not have the published SHA-256";
  const size = digest.bytes > expected.bytes ? "more" : plural(digest.bytes, "byte");
  return `does not have the published SHA-256: ${plural(expected.bytes, "byte")} expected, ${size} received`;
}
