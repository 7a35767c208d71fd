import { planPush, previewsOf, type PushOptions } from "../core/services/prime/plan";
import {
  accountFacts,
  describeOversized,
  describePinned,
  describeTeam,
  PERSONAL_TEAM,
  type PinnedAccount,
  FACT,
  type Preview,
  previewFacts,
  type Previews,
} from "../core/services/prime/preview";
import type { Pushed } from "../core/services/prime/send";
import { isPresent, pickKeys } from "../lib/collections";
import { UserError } from "../lib/errors";
import { displayPath } from "../lib/paths";
import { sum } from "../lib/stats/basic";
import { joinParts, oneLine } from "../lib/text";
import type { Terminal } from "./terminal";

export interface PushFlags extends Omit<PushOptions, "run" | "cwd"> {
  yes?: boolean;
  dryRun?: boolean;
  skipOversized?: boolean;
  expectSha256?: string;
  json?: boolean;
}

export async function push(terminal: Terminal, run: string, flags: PushFlags): Promise<void> {
  const context = terminal.jobContext();
  const plans = await planPush({ ...flags, run }, context);
  const previews = previewsOf(plans);
  const [preview] = previews;
  const account =
    preview.pinned &&
    !flags.yes &&
    (await askAccount(terminal, preview.pinned, preview.team, context.signal));
  if (account) return push(terminal, run, { ...flags, ...account });
  const refusal = previews.map((own) => refusalOf(own, flags)).find(isPresent) ?? null;
  if (previews.some(({ name }) => name === null))
    throw new UserError(joinParts([preview.settingsProblem, refusal], " "));
  if (!flags.json) printPreviews(terminal, previews);
  const pushed: Pushed[] = [];
  try {
    if (refusal !== null) throw new UserError(refusal);
    if (flags.dryRun) return terminal.note("This was a dry run: nothing was sent.");
    if (!flags.yes) await confirm(terminal, previews, context.signal);
    const { sendPush } = await import("../core/services/prime/send");
    for (const plan of plans) {
      if (plans.length > 1)
        context.log(`Evaluation ${pushed.length + 1} of ${plans.length}: ${plan.preview.name ?? ""}`);
      pushed.push(await sendPush(plan, context));
    }
    if (pushed.every(({ wasDone }) => wasDone))
      terminal.note("This run was already pushed, so nothing was sent. --again creates a new evaluation.");
  } finally {
    if (flags.json) terminal.printJson(toJson(previews, pushed));
    // Includes the evaluations that finished before a later one failed.
    else if (pushed.length > 0) terminal.print(`\n${pushed.map(({ link }) => oneLine(link)).join("\n")}`);
  }
}

function refusalOf(preview: Preview, flags: PushFlags): string | null {
  const { environmentProblem, model, oversized, samples, keySource, pushSha256 } = preview;
  if (environmentProblem !== null) return `${environmentProblem} Pass one with --env OWNER/NAME.`;
  if (model === null) return "The run does not record its model. Pass it with --model.";
  if (preview.pinned) {
    const { team, context } = preview.pinned;
    const follow = `${context === undefined ? "" : `--context ${context} `}--team ${team ?? PERSONAL_TEAM}`;
    return `${describePinned(preview.pinned, preview.team)} Nothing was sent. Choose with ${follow}, or with --team ${preview.team ?? PERSONAL_TEAM}.`;
  }
  if (flags.expectSha256 !== undefined && flags.expectSha256 !== pushSha256)
    return "The run has changed since its preview, so nothing was sent. Push it again once it is finished.";
  if (oversized.length > 0 && (!flags.skipOversized || samples === 0)) {
    const choices = [
      ...(preview.canDropImages ? ["--drop-images to send these rollouts without their images"] : []),
      samples > 0 ? "--skip-oversized to skip them" : "a higher --max-payload-bytes",
    ];
    return `${describeOversized(preview)} Nothing was sent. Pass ${choices.join(", or ")}.`;
  }
  return keySource === null && !flags.dryRun
    ? "No API key was found, so nothing was sent. Run `prime login`, or set PRIME_API_KEY."
    : null;
}

/** Asks which account to push to. Returns null if the user chose neither. */
async function askAccount(
  terminal: Terminal,
  pinned: PinnedAccount,
  inUse: string | null,
  signal: AbortSignal,
): Promise<Pick<PushFlags, "team" | "context"> | null> {
  const question = `${describePinned(pinned, inUse)} Push to (1) the pinned one, or (2) ${describeTeam(inUse)}?`;
  const answer = (await terminal.ask(`${oneLine(question)} `, signal))?.trim();
  if (answer === "1") return { team: pinned.team ?? PERSONAL_TEAM, context: pinned.context };
  return answer === "2" ? { team: inUse ?? PERSONAL_TEAM } : null;
}

async function confirm(terminal: Terminal, previews: Previews, signal: AbortSignal): Promise<void> {
  const isOne = previews.length === 1;
  const isDone = previews.every(({ earlier }) => earlier?.link);
  const again = isOne
    ? "Send it again if that evaluation was deleted"
    : "Resend any evaluations that were deleted";
  const answer = await terminal.ask(
    `${isDone ? again : isOne ? "Send it" : `Send these ${previews.length} evaluations`}? [y/N] `,
    signal,
  );
  if (answer === null)
    throw new UserError("Nothing was sent. There is no terminal to confirm in, so pass --yes.");
  if (!/^y(es)?$/i.test(answer.trim())) throw new UserError("Nothing was sent.");
}

function printPreviews(terminal: Terminal, previews: Previews): void {
  if (previews.length === 1) return printPreview(terminal, previews[0], true);
  terminal.printTable([...accountFacts(previews[0]), [FACT.evaluations, String(previews.length)]]);
  for (const preview of previews) {
    terminal.print();
    printPreview(terminal, preview, false);
  }
}

function printPreview(terminal: Terminal, preview: Preview, withAccount: boolean): void {
  terminal.printTable(previewFacts({ ...preview, file: displayPath(preview.file) }, withAccount));
  const remarks = [
    ...preview.secrets.map((text) => `${preview.keepsSecrets ? "warning" : "note"}: ${text}`),
    ...preview.notes.map((text) => `note: ${text}`),
  ];
  if (preview.earlier?.link) remarks.push(`note: This run was already pushed, as ${preview.earlier.link}`);
  if (remarks.length > 0) terminal.print(`\n${remarks.map((text) => oneLine(text)).join("\n")}`);
}

function toJson(previews: Previews, pushed: Pushed[]): unknown {
  const [first] = previews;
  if (previews.length === 1) return evaluationJson(first, pushed[0]);
  const total = (key: "episodes" | "samples" | "bytes" | "batches"): [string, number] => [
    key,
    sum(previews.map((own) => own[key])),
  ];
  return {
    ...pickKeys(first, ["api", "team"]),
    ...Object.fromEntries((["episodes", "samples", "bytes", "batches"] as const).map(total)),
    sha256: first.pushSha256,
    evaluations: previews.map((own, at) => ({ ...evaluationJson(own, pushed[at]), step: own.step })),
  };
}

/** Lists the keys explicitly, because they are a public interface and the internal names are not. */
function evaluationJson(preview: Preview, pushed: Pushed | undefined): object {
  return {
    ...pickKeys(preview, ["api", "team", "environment", "model", "name"]),
    ...pickKeys(preview, ["episodes", "samples", "bytes", "batches", "notes", "sha256"]),
    failed_episodes: preview.failedEpisodes,
    oversized_lines: preview.oversized.map(({ line }) => line),
    key_like: preview.secrets,
    redacted: preview.keepsSecrets ? {} : preview.secretCounts,
    evaluation_id: pushed?.evaluationId ?? null,
    url: pushed?.link ?? null,
  };
}
