import { capitalized, grouped, joinParts, plural } from "../../lib/text";
import type { StepRange } from "../rollouts/card";
import { formatReward } from "../rollouts/wording";
import type { Advantage, Behaviour, Change, Excursion, Explanation, ValidationChange } from "./model";

/**
 * Text for explanations, shared by the command line and the editor. It states what was measured, never the model's
 * intent.
 */

const SUMMARISED = 3;

export function percent(share: number): string {
  if (share > 0 && share < 0.0005) return "under 0.1%";
  const isNearAnEnd = (share > 0 && share < 0.0095) || (share >= 0.995 && share < 0.9995);
  return `${isNearAnEnd ? (100 * share).toFixed(1) : Math.round(100 * share)}%`;
}

export function signedReward(value: number): string {
  const size = Math.abs(value);
  // An interval that ends just above 0 must not appear to include it.
  if (size < 0.0005) return size < 1e-9 ? "0" : `${value > 0 ? "+" : "-"}0.000`;
  return `${value > 0 ? "+" : ""}${formatReward(value, size < 0.01 ? 3 : 2)}`;
}

export function describeInterval({ interval }: Pick<Change, "interval">): string {
  return interval ? `95%: ${interval.map(signedReward).join(" to ")}` : "";
}

export function titleOf({ kind, label }: Pick<Behaviour, "kind" | "label">): string {
  return kind === "phrase" ? quoted(label) : capitalized(label);
}

export function quoted(phrase: string): string {
  return phrase.includes('"') ? `“${phrase}”` : `"${phrase}"`;
}

/** For example, "rose from 1% to 30% of rollouts, starting at step 52". */
export function describeMove({ before, after, peak, onset }: Behaviour, kind: Explanation["kind"]): string {
  if (kind === "query") return `${percent(after)} of the matches, against ${percent(before)} of the rest`;
  const since = onset === null ? "" : `, starting at step ${onset}`;
  const verb = (peak?.share ?? after) > before ? "rose" : "fell";
  if (!peak) return `${verb} from ${percent(before)} to ${percent(after)} of rollouts${since}`;
  return `${verb} from ${percent(before)} to ${percent(peak.share)} in steps ${peak.steps.from} to ${peak.steps.to}${since}, and went back to ${percent(after)}`;
}

/** For example, "earns +0.50 within its group, all of it from bonus". Null if the advantage is unknown. */
export function describeEarnings(
  { advantage, partAdvantages }: Behaviour,
  parts: Explanation["parts"],
): string | null {
  if (!advantage) return null;
  if (!isClear(advantage))
    return `earns no clear advantage within its group (${signedReward(advantage.value)}, ${describeInterval(advantage)})`;
  const shares = partAdvantages.map((own) => ({
    ...own,
    share: ((parts.find(({ name }) => name === own.name)?.weight ?? 0) * own.value) / advantage.value,
  }));
  const main = shares.find((own) => isClear(own) && own.share > 0.5);
  const source =
    main &&
    parts.filter(({ weight }) => weight).length > 1 &&
    `${main.share > 0.9 ? "all" : "most"} of it from ${main.name}`;
  return joinParts([`earns ${signedReward(advantage.value)} within its group`, source], ", ");
}

export function describeBehaviour(
  behaviour: Behaviour,
  { kind, parts }: Pick<Explanation, "kind" | "parts">,
): string {
  const { detail, warning } = behaviour;
  const earnings = describeEarnings(behaviour, parts);
  const move = `${titleOf(behaviour)}: ${describeMove(behaviour, kind)}${detail ? ` (${detail})` : ""}.`;
  return joinParts([move, earnings && `It ${earnings}${warning ? `, while ${warning}` : ""}.`], " ");
}

export function summaryOf(explanation: Omit<Explanation, "summary">, unit: "task" | "group"): string[] {
  const { behaviours, taskChanges, kind } = explanation;
  const leading = behaviours.filter(({ warning }, at) => at < SUMMARISED || warning !== null);
  const changes = taskChanges
    .slice(0, 2)
    .map(({ label, before, after }) =>
      kind === "query"
        ? `${quoted(label)} is in ${percent(after)} of the matches' prompts and ${percent(before)} of the rest`
        : `${quoted(label)} went from ${percent(before)} to ${percent(after)} of prompts`,
    );
  return [
    describeScore(explanation, unit),
    describeParts(explanation),
    ...explanation.validations.slice(0, SUMMARISED).map(describeValidation),
    explanation.excursion && describeExcursion(explanation.excursion),
    ...leading.map((behaviour) => describeBehaviour(behaviour, explanation)),
    behaviours.length === 0 && explanation.read.searched > 0 && "No behaviour stands out from noise.",
    changes.length > 0 &&
      `The tasks differ too: ${changes.join(", and ")}. Behaviours explained by that are not listed.`,
  ].filter((sentence) => typeof sentence === "string");
}

function describeExcursion(excursion: Excursion): string {
  const { steps, means } = excursion;
  const [before, inside, after] = means.map((mean) => formatReward(mean));
  return `In between, the score ${means[1] < means[0] ? "dipped to" : "peaked at"} ${inside} in ${describeSteps(steps)}, against ${before} over all earlier steps and ${after} over all later ones. To see why, ${describeFollowUp(excursion)}.`;
}

/** The words of the summary that a view links to that comparison. */
export function describeFollowUp({ steps, earlier }: Excursion): string {
  return `compare ${describeSteps(steps)} with ${describeSteps(earlier)}`;
}

function describeScore(
  { kind, before, after, score, pairedTasks }: Omit<Explanation, "summary">,
  unit: string,
): string {
  const shared = kind === "query" ? "with both matches and non-matches" : "that they share";
  const basis = pairedTasks === null ? "" : `, on the ${plural(pairedTasks, unit)} ${shared}`;
  if (!score)
    return `This compares ${after.name} with ${before.name}${basis}. There are no scores to compare.`;
  if (kind === "steps" || kind === "runs")
    return `Between ${before.name} and ${after.name}${basis}, the ${after.split === "validation" ? "validation " : ""}score ${describeChange(score)}.`;
  // A query may select on the score itself, and then the difference has no sampling error.
  const isExact = !score.interval || score.interval[1] - score.interval[0] < 1e-9;
  const gap = isExact ? "" : ` (${signedReward(score.difference)}, ${describeInterval(score)})`;
  return `The score is ${formatReward(score.after)} for ${after.name} and ${formatReward(score.before)} for ${before.name}${gap}${basis}.`;
}

function describeValidation(change: ValidationChange): string {
  const { before, after } = change.steps;
  return `Between ${describeSteps(before)} and ${describeSteps(after)}, the ${validationName(change)} ${describeChange(change, change.isLogged ? "evaluations" : "tasks")}.`;
}

export function validationName({ name, isLogged }: ValidationChange): string {
  if (name === null) return "validation score";
  return isLogged
    ? `logged validation score ${name}`
    : `validation score in ${name || "the unnamed environment"}`;
}

export function describeSteps({ from, to }: StepRange): string {
  return from === to ? `step ${from}` : `steps ${from} to ${to}`;
}

function describeChange(change: Change, units: string = "tasks"): string {
  const { before, after, difference, interval } = change;
  const gap = joinParts([signedReward(difference), describeInterval(change)], ", ");
  const move = `from ${formatReward(before)} to ${formatReward(after)} (${gap})`;
  if (isBeyondNoise(change)) return `${difference > 0 ? "rose" : "fell"} ${move}`;
  return `went ${move}, ${interval ? "which is within noise" : `with too few ${units} to distinguish that from noise`}`;
}

function describeParts({ parts }: Pick<Explanation, "parts">): string | null {
  const isSum = parts.some(({ weight }) => weight !== null);
  const shown = isSum ? parts.filter(({ weight }) => weight !== 0) : parts.filter(isBeyondNoise);
  if (shown.length < (isSum ? 2 : 1)) return null;
  const texts = shown.slice(0, 4).map((part) => {
    const { name, difference, share } = part;
    if (!isBeyondNoise(part)) return `${name} did not move beyond noise`;
    return `${name} moved by ${signedReward(difference)}${share === null ? "" : ` (${percent(share)} of the change)`}`;
  });
  return `Of its ${isSum ? "parts" : "metrics"}, ${texts.join(", ")}.`;
}

export function describeSampling({ searched, measured, total }: Explanation["read"]): string | null {
  if (searched >= total) return null;
  const counted =
    measured === 0
      ? ""
      : measured >= total
        ? ", and counted in all of them"
        : `, and counted in a sample of ${grouped(measured)}`;
  return `Behaviours were searched for in ${grouped(searched)} of the ${plural(total, "rollout")}${counted}. Scores use every rollout.`;
}

function isClear({ isRewarded, isPenalised }: Advantage): boolean {
  return isRewarded || isPenalised;
}

export function isBeyondNoise({
  interval,
  isSettled = true,
}: Pick<Change, "interval" | "isSettled">): boolean {
  return isSettled && interval !== null && (interval[0] > 1e-12 || interval[1] < -1e-12);
}
