import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { extract } from "tar-stream";
import { errorCode, UserError } from "../errors";
import { formatBytes } from "../text";

export interface TarContent {
  /** The regular files by name. Of a repeated name, the last, as unpacking would leave it. */
  files: Map<string, Buffer>;
  /** Links, devices, and names that lead out of the folder. */
  refused: string[];
}

/** Its message completes "The archive …". */
export class BadTarError extends UserError {}

const MAX_PLAIN_BYTES = 1_000_000_000;
const MAX_GZIP_RATIO = 1032;

/** Reads a tar, gzipped or plain, in memory. A plain one's files are views of `archive`. */
export async function readTar(archive: Buffer): Promise<TarContent> {
  const content: TarContent = { files: new Map(), refused: [] };
  try {
    const entries = extract();
    entries.end(archive[0] === 0x1f && archive[1] === 0x8b ? await inflate(archive) : archive);
    for await (const entry of entries) {
      const chunks: Buffer[] = [];
      for await (const chunk of entry) chunks.push(chunk as Buffer);
      const { type } = entry.header;
      const name = entry.header.name.replace(/^(\.\/)+/, "");
      if (type === "directory") continue;
      if (type !== "file" || name.startsWith("/") || name.split("/").includes(".."))
        content.refused.push(name);
      else content.files.set(name, chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks));
    }
  } catch (error) {
    throw new BadTarError(
      errorCode(error) === "ERR_BUFFER_TOO_LARGE"
        ? `unpacks to more than ${formatBytes(MAX_PLAIN_BYTES)}`
        : "is not a whole tar file, gzipped or plain",
    );
  }
  return content;
}

/** gzip ends with its plain length. One buffer of that size saves gathering and joining many small ones. */
function inflate(gzipped: Buffer): Promise<Buffer> {
  const stated = gzipped.readUInt32LE(gzipped.length - 4);
  const chunkSize = Math.min(stated, gzipped.length * MAX_GZIP_RATIO, MAX_PLAIN_BYTES) + 1024;
  return promisify(gunzip)(gzipped, { chunkSize, maxOutputLength: MAX_PLAIN_BYTES });
}
