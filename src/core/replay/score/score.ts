import { resolve } from "node:path";
import * as z from "zod";
import { describeError } from "../../../lib/errors";
import { asciiJson } from "../../../lib/formats/json";
import { cacheFile, readCached, writeCached } from "../../../lib/io/cache";
import { readText } from "../../../lib/io/plain-text";
import { withFile } from "../../../lib/io/range-file";
import { tidyPath } from "../../../lib/paths";
import { plural } from "../../../lib/text";
import type { JobContext } from "../../jobs/job";
import { createResult } from "../../result-file";
import { requestShortfall } from "../gates/g2";
import { rankByKl } from "../gates/selection";
import { readThresholds } from "../gates/thresholds-file";
import { fingerprint } from "../inputs/manifest";
import { scoreArms } from "../kl/arms";
import { loadKernel } from "../kl/kernel-module";
import { ofKind, readResultsBeside } from "../results/files";
import { DETAILS_HEADER } from "../results/schemas";
import { remarksOnChoice } from "../results/wording";
import { DRAFTS, HELD_OUT_SPLITS } from "../splits";
import type { Threads } from "../threads/threads";
import { describeEarlierScore } from "./earlier-score";
import { spendOn } from "./ledger";
import { acceptance, meansByPosition, requestGains } from "./metrics";
import { prepare, type Prepared } from "./prepare";
import type { ScoreOptions, ScoreResult } from "./score-job";
import type { Arm } from "./walk";

const PROXY = "V1 committed-trajectory paired vs explicit K2";
/** Changes with anything that could move a KL value. */
const KERNEL_VERSION = 4;

/** The attempt is spent last, once the result is ready and before any of it can be seen, so a failure costs nothing. */
export async function score(
  threads: Threads,
  options: ScoreOptions,
  context: JobContext,
): Promise<ScoreResult> {
  const { split, out, details } = options;
  const { g2 } = await readThresholds(options.thresholds);
  const prepared = await prepare(threads, options, context);
  const { manifest, rounds, ledger } = prepared;
  const shortfalls = HELD_OUT_SPLITS.flatMap((heldOut) => {
    const isRelevant = split !== "dev" || manifest.file.value.splits[heldOut] !== undefined;
    const message = isRelevant ? requestShortfall(g2, heldOut, prepared.requests[heldOut]) : null;
    return message === null ? [] : [{ split: heldOut, message }];
  });
  const checked = {
    rounds: rounds.length,
    requests: prepared.requests[split],
    ledger,
    shortfalls,
    remarks: [],
    earlierScore: null,
    worst: null,
    detailsError: null,
  };
  if (options.dryRun || out === undefined) {
    await prepared.confirmAdapter();
    const { packageIdentity } = prepared;
    const earlierScore =
      split === "dev"
        ? null
        : await describeEarlierScore(manifest, { split, packageIdentity }, [out, options.selection]);
    return { ...checked, summary: null, remarks: await selectionWarnings(prepared), earlierScore };
  }

  const outcomes = rounds.map(({ sequence, accepted }) => ({ request: sequence.request, ...accepted }));
  const accepted = acceptance(outcomes);
  const [checkpoint, { kl, remember }] = await Promise.all([
    prepared.confirmAdapter(),
    meanKl(threads, prepared, context),
  ]);
  // The threads exit while the result is written.
  void threads.pool.close();
  const identity = {
    split,
    dataset: fingerprint(manifest, split),
    checkpoint: tidyPath(options.adapter),
    checkpoint_sha256: checkpoint,
  };
  const summary = {
    ...identity,
    metrics: { ...accepted, kl_candidate: kl.candidate, kl_baseline: kl.baseline },
    proxy: PROXY,
    k2_source: tidyPath(options.k2),
    k2_jsonl_sha256: prepared.k2Sha256,
    target_manifest_sha256: manifest.sha256,
    package_identity: prepared.packageIdentity,
  };
  const result = asciiJson(summary);
  const publish = (): Promise<void> => createResult(out, result, options);
  const attempt = { checkpoint, output: tidyPath(out), result, signal: context.signal };

  withFile(prepared.adapter, (file) => file.assertUnchanged());
  // The last point at which the job can be cancelled.
  context.signal.throwIfAborted();
  if (details === undefined) {
    await (ledger === null ? publish() : spendOn(ledger, attempt, publish));
    await remember();
    return { ...checked, summary };
  }
  const requests = requestGains(outcomes);
  const content = asciiJson({
    ...DETAILS_HEADER,
    ...identity,
    package_identity: prepared.packageIdentity,
    requests,
  });
  const publishDetails = (): Promise<void> => createResult(details, content, options);
  let detailsError = null;
  if (ledger === null) {
    await publish();
    detailsError = await publishDetails().then(() => null, describeError);
  } else {
    // The summary ends the attempt, so it comes last. Until then, the same command can write what is missing.
    const ensureDetails = async (): Promise<void> => {
      if ((await readText(details).catch(() => null)) !== content) await publishDetails();
    };
    await spendOn(ledger, attempt, ensureDetails, publish);
  }
  await remember();
  return { ...checked, summary, worst: requests[0] ?? null, detailsError };
}

/** Warns if the dev summaries next to the selection would now select another checkpoint. */
async function selectionWarnings({ selection }: Prepared): Promise<string[]> {
  if (!selection) return [];
  const { dataset, package_identity, checkpoint_sha256 } = selection.value;
  const rivals = ofKind(await readResultsBeside([selection.path]), "summary")
    .map(({ value }) => value)
    .filter((other) => other.dataset === dataset && other.package_identity === package_identity);
  const own = rivals.find((other) => other.checkpoint_sha256 === checkpoint_sha256);
  return own
    ? remarksOnChoice(
        own,
        rankByKl(rivals, ({ metrics }) => metrics.kl_candidate),
      )
    : [];
}

/** The baseline is the same for every candidate on a split, so its means are cached. `remember` does that. */
async function meanKl(
  threads: Threads,
  { manifest, rounds, candidate, baseline }: Prepared,
  { progress }: JobContext,
): Promise<{ kl: Record<Arm, (number | null)[]>; remember: () => Promise<void> }> {
  const folder = resolve(rounds[0]?.sequence.folders.baseline ?? "");
  const dumps = rounds.map((round) => `${round.sequence.request} ${round.block} ${round.baseline.stamp}`);
  const kernel = await loadKernel();
  const cache = cacheFile("baseline-kl", [
    KERNEL_VERSION,
    kernel.name,
    manifest.sha256,
    baseline.digests,
    folder,
    dumps,
  ]);
  const known = await readCached(cache, z.array(z.number()).length(DRAFTS));
  const arms = new Map<Arm, Prepared["candidate"]>([["candidate", candidate]]);
  if (!known) arms.set("baseline", baseline);
  const report = (fraction: number): void =>
    progress({ message: `Scoring ${plural(rounds.length, "round")}`, fraction });
  report(0);
  const scores = await scoreArms(threads, kernel.module, rounds, arms, report);
  const meansOf = (arm: Arm): (number | null)[] => meansByPosition(scores.get(arm) ?? []);
  const kl = { candidate: meansOf("candidate"), baseline: known ?? meansOf("baseline") };
  return {
    kl,
    remember: () => (known ? Promise.resolve() : writeCached(cache, JSON.stringify(kl.baseline))),
  };
}
