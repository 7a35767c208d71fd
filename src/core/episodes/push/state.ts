import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { JsonFile } from "../../../lib/formats/json-file";
import { sha256Of } from "../../../lib/io/digest";
import { writeSafely } from "../../../lib/io/safe-write";

/** How far a push has come. Not in the run's folder, which may be read-only or shared; not in the cache, which may be deleted. */

const stateSchema = z.object({
  version: z.literal(1),
  /** Set before the request that creates the evaluation, whose reply may be lost. */
  startedAt: z.string(),
  evaluationId: z.string().nullable(),
  /** Those that the server has acknowledged. It may have one batch more. */
  samples: z.int().nonnegative(),
  /** That batch is on its way, or was when the push stopped. */
  isSending: z.boolean(),
  /** Set once it is finalized. */
  link: z.string().nullable(),
});

export type PushState = z.infer<typeof stateSchema>;

/** `key` holds all that decides which samples go where, and in which batches. */
export function stateFolder(key: unknown[]): string {
  const { ROLLSCOPE_STATE_DIR, XDG_STATE_HOME, LOCALAPPDATA } = process.env;
  const base =
    [XDG_STATE_HOME, process.platform === "win32" && LOCALAPPDATA].find(Boolean) ||
    join(homedir(), ".local", "state");
  const digest = sha256Of(JSON.stringify(key)).slice(0, 32);
  return join(ROLLSCOPE_STATE_DIR?.length ? ROLLSCOPE_STATE_DIR : join(base, "rollscope"), "pushes", digest);
}

export async function readState(folder: string): Promise<PushState | null> {
  const file = join(folder, "push.json");
  const kind = "the record of an earlier push; --again starts a new evaluation without it";
  return existsSync(file) ? (await JsonFile.read(file, stateSchema, kind)).value : null;
}

export function writeState(folder: string, state: PushState): Promise<void> {
  return writeSafely(join(folder, "push.json"), `${JSON.stringify(state, null, 2)}\n`);
}
