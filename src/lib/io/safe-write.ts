import { randomBytes } from "node:crypto";
import { mkdir, open, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";

/** Writes beside the file and then renames, so that a reader sees the old content or the new, whole. */
export async function writeSafely(
  file: string,
  content: string | Buffer | AsyncIterable<Buffer>,
): Promise<void> {
  await mkdir(dirname(file), { recursive: true });
  const temporary = `${file}.${randomBytes(4).toString("hex")}.tmp`;
  try {
    await writeFile(temporary, content, { flag: "wx" });
    await commit(temporary, file);
  } finally {
    await rm(temporary, { force: true });
  }
}

/** Gives a finished file its final name. Flushing first keeps a power cut from leaving an empty file there. */
async function commit(finished: string, file: string): Promise<void> {
  const handle = await open(finished, "r+");
  try {
    await handle.datasync();
  } finally {
    await handle.close();
  }
  await rename(finished, file);
}
