import { randomBytes } from "node:crypto";
import { type FileHandle, link, lstat, mkdir, open, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { describeError, errorCode, nullIfMissing, UserError } from "../errors";

type Content = string | Buffer | AsyncIterable<Buffer> | ((handle: FileHandle) => Promise<void>);

/** Writes beside the file and then renames, so that a reader sees the old content or the new, whole. */
export async function writeSafely(file: string, content: Content): Promise<void> {
  await mkdir(dirname(file), { recursive: true });
  await withTemporary(file, content, (temporary) => rename(temporary, file));
}

export class ExistsError extends UserError {
  constructor(file: string) {
    super(`${file} exists already, and is never overwritten. Choose another name, or move it away.`);
  }
}

/** Makes a new file appear whole. Of two processes that try the same name at once, one gets an `ExistsError`. */
export async function createSafely(file: string, content: Content): Promise<void> {
  await withTemporary(file, content, async (temporary) => {
    try {
      await link(temporary, file);
    } catch (error) {
      if (errorCode(error) === "EEXIST") throw error;
      // Some file systems have no hard links. There an empty file holds the name for a moment.
      await writeFile(file, "", { flag: "wx" });
      await rename(temporary, file);
    }
  }).catch((error: unknown) => explainCreation(error, file));
}

/** Tries what `createSafely` will need, before long work depends on it, and leaves nothing behind. */
export async function assertCreatable(file: string): Promise<void> {
  if (await lstat(file).catch(nullIfMissing)) throw new ExistsError(file);
  if (/(^|[\\/])$/.test(file)) throw new UserError(`"${file}" names no file. Give a file's name.`);
  await withTemporary(file, " ".repeat(4096), () => Promise.resolve()).catch((error: unknown) =>
    explainCreation(error, file),
  );
}

function explainCreation(error: unknown, file: string): never {
  if (errorCode(error) === "EEXIST") throw new ExistsError(file);
  if (errorCode(error) === "ENOENT")
    throw new UserError(
      `${file} cannot be written: the folder ${dirname(file)} does not exist. Create it, or check the path.`,
    );
  // The system's error names the temporary file.
  throw new UserError(describeError(error instanceof Error ? Object.assign(error, { path: file }) : error));
}

async function withTemporary(
  file: string,
  content: Content,
  use: (temporary: string) => Promise<void>,
): Promise<void> {
  const temporary = `${file}.${randomBytes(4).toString("hex")}.tmp`;
  const handle = await open(temporary, "wx");
  try {
    // Flushing first keeps a power cut from leaving an empty file under the final name.
    await (typeof content === "function" ? content(handle) : writeFile(handle, content))
      .then(() => handle.datasync())
      .finally(() => handle.close());
    await use(temporary);
  } finally {
    await rm(temporary, { force: true });
  }
}
