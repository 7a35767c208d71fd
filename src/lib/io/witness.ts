import { createHash } from "node:crypto";
import { stat } from "node:fs/promises";
import { readRange } from "./plain-text";

const WITNESS_BYTES = 4096;

/** Stays the same while a file is only appended to: its inode, its first bytes, and those before `end`. */
export async function witnessOf(file: string, end: number): Promise<string> {
  const length = Math.min(WITNESS_BYTES, end);
  const hash = createHash("sha256").update(String((await stat(file)).ino));
  for (const start of [0, end - length]) hash.update(await readRange(file, start, length));
  return hash.digest("hex");
}
