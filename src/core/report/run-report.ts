import { groupBy } from "../../lib/collections";
import { displayPath } from "../../lib/paths";
import { figure, grouped, joinParts } from "../../lib/text";
import type { LogLink } from "../link/model";
import { attemptIdAt } from "../rollouts/attempts";
import type { OpenRun } from "../rollouts/open-run";
import type { Rewards, RunOverview } from "../rollouts/overview";
import type { Report } from "../rollouts/report";
import { rewardFacts } from "../sources/reward-facts";
import { attemptMeans } from "../rollouts/rewards";
import { STEP } from "../rollouts/row";
import { sectionsOf, stepMeans } from "../rollouts/steps";
import { cardTitle, describeMean, describeSection, reportedColumn } from "../rollouts/wording";
import { isDuelOverview } from "../sources/albedo/duel";
import { duelTitle } from "../sources/albedo/wording";
import { gapsOf } from "../sources/open-runs";
import { duelBlocks } from "./duel-report";
import { type Block, paragraphs, type ReportContent, section, tableOf } from "./model";
import { attemptBlock, chosenBlocks, markedSection } from "./transcripts";

const MAX_CURVES = 12;
const MAX_PROBLEMS = 20;

/** The report for `show`. Without `chosen` rollouts, it includes the best and the worst. */
export async function runReport(
  run: OpenRun,
  { link, chosen }: { link: LogLink | null; chosen: string[] },
  signal: AbortSignal,
): Promise<ReportContent> {
  const overview = run.reader.overview();
  const { card, rewards, rejection } = overview;
  const isDuel = isDuelOverview(overview);
  return {
    title: isDuel ? duelTitle(overview.card) : joinParts([...new Set([cardTitle(card), card.name])]),
    blocks: [
      ...caveatBlocks([run]),
      ...(isDuel ? await duelBlocks(run, overview, signal) : []),
      ...(rewards ? rewardBlocks(run, overview, rewards, link) : []),
      ...(rejection ? sourceSection(rejection) : []),
      ...problemSection(overview),
      ...(chosen.length > 0
        ? section("Chosen rollouts", await chosenBlocks(run, chosen))
        : await extremeSections(run)),
      ...(await markedSection([run])),
    ],
  };
}

/** Warnings that a reader needs before any figure. */
export function caveatBlocks(runs: OpenRun[]): Block[] {
  const isSample = runs.some(({ card }) => card.isSample);
  return paragraphs(
    [
      isSample && "This is sample data: every model, task and score is invented.",
      ...gapsOf(runs).map(({ message }) => message),
    ],
    "warning",
  );
}

function rewardBlocks(run: OpenRun, overview: RunOverview, rewards: Rewards, link: LogLink | null): Block[] {
  const { sections, distribution, breakdown } = rewards;
  const curves = [...groupBy(stepMeans(run.table), ({ env }) => env)].map(([env, means]): Block => {
    // Training comes first, as in the viewer, even if the run starts with a validation.
    const series = [...groupBy(means, ({ split }) => split)]
      .sort(([one], [other]) => Number(one === "validation") - Number(other === "validation"))
      .map(([name, own]) => ({
        name,
        points: own.flatMap(({ step, mean }) => (mean === null ? [] : { step, value: mean })),
      }));
    return {
      kind: "chart",
      chart: {
        kind: "lines",
        title: joinParts(["Mean reward by step", env]),
        series: series.filter(({ points }) => points.length > 0),
      },
    };
  });
  const hasCurves = (overview.card.steps?.count ?? 0) > 1;
  const bins = distribution.map(({ from, to, count }) => ({
    label: from === to ? figure(from) : `${figure(from)} to ${figure(to)}`,
    count,
  }));
  const reported = reportedColumn(sections);
  const log = link?.log ? joinParts([`${link.sentence}.`, link.reason], " ") : null;
  return [
    { kind: "facts", facts: rewardFacts(overview, rewards, log) },
    ...(hasCurves ? curves.slice(0, MAX_CURVES) : []),
    ...paragraphs(
      [
        hasCurves &&
          curves.length > MAX_CURVES &&
          `Only ${MAX_CURVES} of the ${curves.length} environments are charted.`,
      ],
      "muted",
    ),
    ...(bins.length > 1
      ? [{ kind: "chart", chart: { kind: "histogram", title: "Rollouts by reward", bins } } satisfies Block]
      : []),
    ...tableOf(
      ["Section", "Scored", "Mean reward", ...(reported ? ["Reported"] : [])],
      sections.map((own, at) => [
        describeSection(own),
        grouped(own.all.rollouts),
        describeMean(own.all),
        ...(reported?.slice(at, at + 1) ?? []),
      ]),
    ),
    ...breakdown.flatMap(sourceSection),
  ];
}

function sourceSection({ title, blocks }: Report): Block[] {
  return section(
    title,
    blocks.map((block): Block => {
      if (block.kind === "facts" || block.kind === "table") return block;
      return { kind: "facts", facts: [{ label: block.label, value: block.text }] };
    }),
  );
}

function problemSection({ findings }: RunOverview): Block[] {
  const rows = findings
    .slice(0, MAX_PROBLEMS)
    .map(({ severity, message, place }) => [severity, message, `${displayPath(place.file)}:${place.line}`]);
  return section(
    "Problems",
    tableOf(["Severity", "Problem", "Where"], rows).map((table) => ({
      ...table,
      omitted: findings.length - rows.length,
    })),
  );
}

/**
 * The best and worst rollouts in the last step of the first section. Scores from different sections are not comparable.
 */
async function extremeSections(run: OpenRun): Promise<Block[]> {
  const { table, reader } = run;
  const values = reader.analysis?.scoringOf(run, null).values ?? attemptMeans(table);
  const { sections, codes } = sectionsOf(table);
  const steps = table.numbers(STEP);
  const scored = table.attemptStarts.filter((row) => codes[row] === 0 && !Number.isNaN(values[row]));
  const last = scored.reduce(
    (latest, row) => ((steps[row] as number) > latest ? (steps[row] as number) : latest),
    -Infinity,
  );
  const rows = last === -Infinity ? scored : scored.filter((row) => steps[row] === last);
  if (rows.length === 0)
    return table.size === 0 ? [] : section("An example", [await attemptBlock(run, attemptIdAt(table, 0))]);
  const valueAt = (row: number): number => values[row] as number;
  const worst = rows.reduce((least, row) => (valueAt(row) < valueAt(least) ? row : least));
  const best = rows.reduce((most, row) => (valueAt(row) > valueAt(most) ? row : most));
  const scope = joinParts([
    sections.length > 1 && sections[0] && describeSection(sections[0]),
    last > -Infinity && `step ${last}`,
  ]);
  const blocks: Block[] = [];
  for (const row of new Set([worst, best])) blocks.push(await attemptBlock(run, attemptIdAt(table, row)));
  const title =
    best === worst ? "An example" : `The lowest and the highest ${reader.analysis ? "difference" : "score"}`;
  return section(joinParts([title, scope], ", in "), blocks);
}
