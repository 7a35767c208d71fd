import { mkdir, readlink, stat } from "node:fs/promises";
import { dirname } from "node:path";
import { errorCode, UserError } from "../errors";

/** Makes the folder and its parents, and gives the first that it had to make. */
export async function makeFolder(folder: string): Promise<string | undefined> {
  try {
    return await mkdir(folder, { recursive: true });
  } catch (error) {
    // The system would say that the folder, which is still to be made, does not exist.
    for (let path = folder; path !== dirname(path); path = dirname(path)) {
      const target = await readlink(path).catch(() => null);
      if (target !== null && (await stat(path).then(() => null, errorCode)) === "ENOENT")
        throw new UserError(
          `${path} is a link to ${target}, which does not exist. Create that folder, or choose another place.`,
        );
    }
    throw error;
  }
}
