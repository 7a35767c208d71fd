import { countWhere } from "../../lib/collections";
import { capitalized, joinParts, signed } from "../../lib/text";
import { findWeakSpots } from "../analysis/weak-spots";
import { describeReversed, weakSpotsVerdict } from "../analysis/wording";
import type { QuestionList } from "../rollouts/analysis-figures";
import type { OpenRun } from "../rollouts/open-run";
import type { DuelOverview } from "../sources/albedo/duel";
import { MARGIN } from "../sources/albedo/duel-analysis/measures";
import { describeMargin, duelFacts, headline, headlineInterval, points } from "../sources/albedo/wording";
import { type Block, paragraphs, section, tableOf } from "./model";

const LISTED_QUESTIONS = 5;

export async function duelBlocks(
  run: OpenRun,
  overview: DuelOverview,
  signal: AbortSignal,
): Promise<Block[]> {
  const card = headline(overview);
  const { margin, bar, outcome } = card;
  const interval = overview.duel && headlineInterval(overview.duel);
  const result = joinParts([
    outcome === "unknown" ? "No verdict" : capitalized(outcome),
    card.pass,
    margin !== null && `${points(card.scoreChallenger)} vs ${points(card.scoreKing)}`,
    describeMargin(card, overview.duel),
  ]);
  const blocks = paragraphs([result]);
  if (margin !== null)
    blocks.push({
      kind: "chart",
      chart: {
        kind: "intervals",
        title: "The margin in points, with its 95% interval",
        rows: [
          {
            label: "margin",
            value: 100 * margin,
            interval: interval && [100 * interval[0], 100 * interval[1]],
          },
        ],
        references: bar === null ? [] : [{ label: `bar ${points(bar)}`, value: 100 * bar }],
      },
    });
  blocks.push({ kind: "facts", facts: duelFacts(overview) });
  const [spots] = await findWeakSpots([run], {}, signal);
  if (!spots) return blocks;
  const sliced = spots.slices.filter(({ cells }) => cells.length > 0).map(({ by }) => by);
  return [
    ...blocks,
    ...section("Difference by sample", [
      differenceChart(run),
      ...paragraphs([
        `The samples were sliced into cells by ${sliced.join(", ")}. ${weakSpotsVerdict(spots)}`,
      ]),
    ]),
    ...spots.questions.flatMap(questionSection),
  ];
}

function differenceChart({ table }: OpenRun): Block {
  const margins = MARGIN.valuesOf(table);
  const tenths = Array.from(table.attemptStarts, (row) => margins[row] as number)
    .filter((margin) => Math.abs(margin) <= 1)
    .map((margin) => Math.sign(margin) * Math.round(Math.abs(margin) * 10));
  const reach = tenths.reduce((most, tenth) => Math.max(most, Math.abs(tenth)), 1);
  const bins = Array.from({ length: 2 * reach + 1 }, (_, at) => ({
    label: signed(10 * (at - reach), 0),
    count: countWhere(tenths, (tenth) => tenth === at - reach),
  }));
  return {
    kind: "chart",
    chart: { kind: "histogram", title: "Samples by the challenger's lead, to the nearest 10 points", bins },
  };
}

function questionSection({ title, failed }: QuestionList): Block[] {
  const rows = failed
    .slice(0, LISTED_QUESTIONS)
    .map(({ text, failed: count, asked, reversed, example: { reasons } }) => [
      text,
      `${count} of ${asked}${describeReversed(reversed)}`,
      reasons[0] ? `${capitalized(reasons[0].side)}: ${reasons[0].reason}` : "",
    ]);
  return section(title, tableOf(["Question", "Samples", "A judge's reason"], rows), 3);
}
