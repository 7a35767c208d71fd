import { createHash } from "node:crypto";
import { BadTarError, readTar } from "../../lib/formats/tar";
import { byCodePoint } from "../../lib/text";

/** A task's `content_sha256`: over its files by name, each name and each content behind its length. */
export function contentHash(files: Map<string, Buffer>): string {
  const hash = createHash("sha256");
  const length = Buffer.alloc(8);
  for (const [name, content] of [...files].sort(([one], [other]) => byCodePoint(one, other))) {
    for (const part of [Buffer.from(name), content]) {
      length.writeBigUInt64BE(BigInt(part.length));
      hash.update(length).update(part);
    }
  }
  return hash.digest("hex");
}

/** What is wrong with a task's archive, completing "The archive of the task …", or null. */
export async function archiveFault(archive: Buffer | null, stated: string | null): Promise<string | null> {
  if (archive === null) return "is missing";
  try {
    const { files, refused } = await readTar(archive);
    if (refused[0] !== undefined)
      return `holds ${refused[0]}, which is a link or lies outside the task's folder`;
    const actual = contentHash(files);
    return actual === stated
      ? null
      : `has the content hash ${actual}, but its content_sha256 is ${stated ?? "null"}`;
  } catch (error) {
    if (error instanceof BadTarError) return error.message;
    throw error;
  }
}

export interface ArchiveFault {
  row: number;
  fault: string;
}

const MAX_WAITING = 8;
const MAX_WAITING_BYTES = 8_000_000;

/** Checks archives a few at a time, so that zlib's threads unpack some while the caller reads the next. */
export class ArchiveChecker {
  private readonly faults: ArchiveFault[] = [];
  private readonly waiting: { done: Promise<void>; bytes: number }[] = [];
  private waitingBytes = 0;

  /** Copies the archive, so its bytes may change afterwards. */
  async add(row: number, archive: Buffer | null, stated: string | null): Promise<void> {
    const done = archiveFault(archive && Buffer.from(archive), stated).then((fault) => {
      if (fault !== null) this.faults.push({ row, fault });
    });
    // A failure is thrown when its turn comes, and must not count as unhandled until then.
    done.catch(() => undefined);
    const bytes = archive?.length ?? 0;
    this.waiting.push({ done, bytes });
    this.waitingBytes += bytes;
    while (this.waiting.length > MAX_WAITING || this.waitingBytes > MAX_WAITING_BYTES)
      await this.awaitOldest();
  }

  async finish(): Promise<ArchiveFault[]> {
    while (this.waiting.length > 0) await this.awaitOldest();
    return this.faults.sort((one, other) => one.row - other.row);
  }

  private async awaitOldest(): Promise<void> {
    const oldest = this.waiting.shift();
    this.waitingBytes -= oldest?.bytes ?? 0;
    await oldest?.done;
  }
}
