import { capitalized, joinParts } from "../../lib/text";
import type { Behaviour, Change, Example, Explanation } from "../explain/model";
import {
  describeBehaviour,
  describeEarnings,
  describeMove,
  percent,
  signedReward,
  titleOf,
  validationName,
} from "../explain/wording";
import type { OpenRun } from "../rollouts/open-run";
import { runName } from "../rollouts/names";
import { facts } from "../rollouts/report";
import { formatReward } from "../rollouts/wording";
import { type Block, heading, paragraphs, type ReportContent, section, tableOf } from "./model";
import { caveatBlocks } from "./run-report";
import { markedSection, transcriptOf } from "./transcripts";

/** The number of behaviours whose first example is shown as a full transcript. */
const WITH_TRANSCRIPT = 3;

export async function explainReport(explanation: Explanation, sides: OpenRun[]): Promise<ReportContent> {
  const { before, after, summary, behaviours, taskChanges, notes, kind } = explanation;
  const runs = [...new Set(sides)];
  const warned = behaviours.flatMap((one) => (one.warning ? describeBehaviour(one, explanation) : []));
  const changes: [string, Change | null][] = [
    ["score", explanation.score],
    ...explanation.parts.map((part): [string, Change] => [part.name, part]),
    ...explanation.validations.map((one): [string, Change] => [validationName(one), one]),
  ];
  const columns = [capitalized(before.name), capitalized(after.name)];
  const details: Block[] = [];
  for (const [at, behaviour] of behaviours.entries()) {
    details.push(heading(`${at + 1}. ${titleOf(behaviour)}`, 3), ...behaviourBlocks(behaviour, explanation));
    for (const [place, example] of behaviour.examples.entries())
      details.push(...(await exampleBlocks(example, runs, at < WITH_TRANSCRIPT && place === 0)));
  }
  const subject = runs.length === 1 && runs[0] ? ` in ${runName(runs[0].card)}` : "";
  return {
    title:
      kind === "query"
        ? `What sets ${after.name} apart${subject}`
        : `What changed${subject}: ${after.name} against ${before.name}`,
    blocks: [
      ...caveatBlocks(runs),
      ...summary.flatMap((sentence) =>
        paragraphs([sentence], warned.includes(sentence) ? "warning" : undefined),
      ),
      ...tableOf(
        ["", ...columns, "Difference", "95% interval"],
        changes.flatMap(([name, change]) => (change ? [changeRow(name, change)] : [])),
      ),
      ...section("Behaviours", behaviours.length > 0 ? [...overviewBlocks(behaviours), ...details] : []),
      ...section(
        "In the prompts",
        tableOf(
          ["Phrase", ...columns],
          taskChanges.map((own) => [own.label, percent(own.before), percent(own.after)]),
        ),
      ),
      ...section("Notes", paragraphs(notes)),
      ...(await markedSection(runs)),
    ],
  };
}

function changeRow(name: string, { before, after, difference, interval }: Change): string[] {
  return [
    name,
    formatReward(before),
    formatReward(after),
    signedReward(difference),
    interval?.map(signedReward).join(" to ") ?? "–",
  ];
}

function overviewBlocks(behaviours: Behaviour[]): Block[] {
  const rows = behaviours.map(({ difference, interval, ...behaviour }, at) => ({
    label: `${at + 1}. ${titleOf(behaviour)}`,
    value: 100 * difference,
    interval: interval && ([100 * interval[0], 100 * interval[1]] as [number, number]),
  }));
  return [
    {
      kind: "chart",
      chart: {
        kind: "intervals",
        title: "Change in the share of rollouts, in percentage points, with 95% intervals",
        rows,
      },
    },
    ...paragraphs(
      [
        behaviours.some(({ advantage }) => advantage) &&
          "What a behaviour earns is the mean score with it minus the mean without, among one model's rollouts of one task. It is a correlation: the reward may be for something else that accompanies the behaviour.",
      ],
      "muted",
    ),
  ];
}

function behaviourBlocks(behaviour: Behaviour, { kind, parts }: Explanation): Block[] {
  const { detail, warning, alongside, query, curve } = behaviour;
  const earnings = describeEarnings(behaviour, parts);
  const points = curve.map(({ step, share }) => ({ step, value: share }));
  const chart: Block = {
    kind: "chart",
    chart: {
      kind: "lines",
      title: "Share of rollouts by step",
      isShare: true,
      series: [{ name: "share", points }],
    },
  };
  return [
    ...paragraphs([`${capitalized(describeMove(behaviour, kind))}${detail ? ` (${detail})` : ""}.`]),
    ...paragraphs(
      [earnings && `It ${earnings}${warning ? `, while ${warning}` : ""}.`],
      warning ? "warning" : undefined,
    ),
    ...(points.length > 2 ? [chart] : []),
    { kind: "facts", facts: facts({ "Comes with": alongside.join("; "), Query: query }) },
  ];
}

/** Quotes from the whole turn rather than the example's excerpt, which may have cut a secret in half. */
async function exampleBlocks(example: Example, runs: OpenRun[], isWhole: boolean): Promise<Block[]> {
  const run = runs.find(({ located }) => located.path === example.path) ?? runs[0];
  const attempt = await run?.readAttempt(example.attempt);
  const rollout = attempt?.rollouts.find(({ id }) => id === example.rollout);
  if (!run || !attempt || !rollout) return [];
  const owner = runs.length > 1 ? runName(run.card) : "";
  const turn =
    rollout.turns[example.turn ?? -1] ?? rollout.turns.findLast(({ origin }) => origin === "model");
  const calls = turn?.toolCalls?.map((call) => `${call.name} ${call.arguments}`) ?? [];
  const { marked } = example.excerpt;
  const texts = [turn?.text, turn?.reasoning, ...calls].filter(
    (text) => typeof text === "string" && text.trim() !== "",
  );
  const text = texts.find((own) => own?.includes(marked)) ?? texts[0];
  const source = joinParts([
    owner,
    example.step !== null && `step ${example.step}`,
    example.score !== null && `score ${formatReward(example.score)}`,
    example.length,
    `${attempt.id}/${rollout.id}`,
  ]);
  const context = rollout.turns.flatMap((own) => [
    own.text,
    ...(own.toolCalls ?? []).map((call) => call.arguments),
  ]);
  const quote: Block[] = text ? [{ kind: "quote", source, text, marked, context }] : [];
  return isWhole
    ? [...quote, { kind: "transcripts", transcripts: [transcriptOf(attempt, rollout, owner)] }]
    : quote;
}
