import { createHash } from "node:crypto";
import { type FileHandle, open } from "node:fs/promises";

const WITNESS_BYTES = 4096;

/** Stays the same while a file is only appended to: its inode, its first bytes, and those before `end`. */
export async function witnessOf(file: string, end: number): Promise<string> {
  const handle = await open(file);
  return witnessOfOpen(handle, end).finally(() => handle.close());
}

/** For a reader that holds the file open, whose name may be another file's by now. */
export async function witnessOfOpen(handle: FileHandle, end: number): Promise<string> {
  const buffer = Buffer.allocUnsafe(Math.min(WITNESS_BYTES, end));
  const hash = createHash("sha256").update(String((await handle.stat()).ino));
  for (const start of [0, end - buffer.length]) {
    const { bytesRead } = await handle.read(buffer, 0, buffer.length, start);
    hash.update(buffer.subarray(0, bytesRead));
  }
  return hash.digest("hex");
}
