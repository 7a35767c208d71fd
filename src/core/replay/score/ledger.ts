import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as z from "zod";
import { UserError } from "../../../lib/errors";
import { shownText } from "../../../lib/formats/fields";
import { escapeBeyondAscii, parseDocument } from "../../../lib/formats/json";
import { readText } from "../../../lib/io/plain-text";
import { assertCreatable, createSafely, ExistsError } from "../../../lib/io/safe-write";
import { joinParts, shortHash } from "../../../lib/text";
import { HELD_OUT_SPLITS, type HeldOutSplit } from "../splits";

/** A held-out split is scored once for an adapter, and once for each package. A file beside the manifest says that it was. */

export interface Attempt {
  split: HeldOutSplit;
  packageIdentity: string | null;
}

/** The attempt was spent before, or by another run in the meantime. */
export class SpentError extends UserError {}

const STATE = "test-scoring-started; do not retune or rerun";
const ledgerSchema = z.object({ checkpoint_sha256: shownText, output: shownText });

export function ledgerPath(manifest: string, { split, packageIdentity }: Attempt): string {
  return join(
    dirname(manifest),
    packageIdentity === null
      ? `D2-TEST-ONCE-${split}.json`
      : `D2-PACKAGE-ONCE-${packageIdentity}-${split}.json`,
  );
}

export function attemptNamed(name: string): Attempt | null {
  const [, packageIdentity = null, named] =
    /^D2-(?:TEST-ONCE|PACKAGE-ONCE-([0-9a-f]{64}))-(\w+)\.json$/.exec(name) ?? [];
  const split = HELD_OUT_SPLITS.find((candidate) => candidate === named);
  return split ? { split, packageIdentity } : null;
}

/** Its being there is what counts, so one that cannot be read only says less. */
export async function readLedger(path: string): Promise<z.infer<typeof ledgerSchema>> {
  const parsed = parseDocument(await readText(path).catch(() => ""), ledgerSchema);
  return "value" in parsed ? parsed.value : { checkpoint_sha256: null, output: null };
}

export async function assertUnspent(path: string): Promise<void> {
  await assertCreatable(path).catch((error: unknown) => explainSpent(error, path));
}

/** G2 needs all three splits of one checkpoint, and choosing another after seeing a held-out score is retuning. */
export async function assertSameCheckpoint(manifest: string, checkpoint: string): Promise<void> {
  for (const split of HELD_OUT_SPLITS) {
    const path = ledgerPath(manifest, { split, packageIdentity: null });
    const spender = (await readLedger(path)).checkpoint_sha256 ?? checkpoint;
    if (spender === checkpoint) continue;
    throw new UserError(
      `${path} records that ${split} was scored with the checkpoint ${shortHash(spender)}, but the selection is now ${shortHash(checkpoint)}. Go on with the first.`,
    );
  }
}

/** Spends the attempt and then publishes the result. If that fails, no number has been seen, so the attempt is given back. */
export async function spendOn(
  path: string,
  record: { checkpoint: string; output: string },
  publish: () => Promise<void>,
): Promise<void> {
  const fields = Object.entries({
    checkpoint_sha256: record.checkpoint,
    output: record.output,
    state: STATE,
  });
  const line = `{${fields.map(([key, value]) => `"${key}": ${JSON.stringify(value)}`).join(", ")}}`;
  await createSafely(path, escapeBeyondAscii(line)).catch((error: unknown) => explainSpent(error, path));
  await publish().catch(async (error: unknown) => {
    await rm(path);
    throw error;
  });
}

async function explainSpent(error: unknown, path: string): Promise<never> {
  if (!(error instanceof ExistsError)) throw error;
  const { checkpoint_sha256: checkpoint, output } = await readLedger(path);
  const result =
    output !== null &&
    (existsSync(output)
      ? `Its result is ${output}.`
      : `Its result, ${output}, is not there: that run started in another folder or did not finish, or the file was moved.`);
  const spender = checkpoint === null ? "" : ` on the checkpoint ${shortHash(checkpoint)}`;
  throw new SpentError(
    joinParts(
      [`The one attempt at this split was already spent${spender}, as ${path} records.`, result],
      " ",
    ),
  );
}
