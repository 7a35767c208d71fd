import { rewardsSummaryJson } from "../core/api/summary-json";
import type { LogLink } from "../core/link/model";
import type { AttemptSummary } from "../core/rollouts/model";
import type { Rewards, RunOverview } from "../core/rollouts/overview";
import {
  cardTitle,
  describeMean,
  describeSection,
  formatReward,
  reportedColumn,
} from "../core/rollouts/wording";
import { rewardFacts } from "../core/sources/reward-facts";
import { isPresent } from "../lib/collections";
import { mean } from "../lib/stats/basic";
import { grouped, joinParts, oneLine } from "../lib/text";
import { labelsJson } from "./labels";
import { printReport } from "./reports";
import type { Terminal } from "./terminal";
import { lineOf, type RunView } from "./show-view";
import { attemptIdAt, attemptsIn, labelsAt } from "../core/rollouts/attempts";
import { ADVANTAGE, ENV, flagsIn, GROUP, SPLIT, STEP } from "../core/rollouts/row";
import { stepMeans } from "../core/rollouts/steps";
import type { RolloutTable } from "../core/rollouts/table";

export function rewardsView(overview: RunOverview, table: RolloutTable, link: LogLink | null): RunView {
  const { rewards } = overview;
  if (!rewards) throw new Error("The run has not been indexed.");
  return {
    json: () => ({
      summary: rewardsSummaryJson(overview, rewards, table, link),
      rollouts: rolloutsJson(table),
    }),
    print: (terminal) => printRewards(terminal, overview, rewards, table, link),
  };
}

/** Reads the columns directly, since a run can have millions of rollouts. */
function* rolloutsJson(table: RolloutTable): Generator<object> {
  const hasSteps = table.hasNumbers(STEP);
  for (let row = 0; row < table.size; row++) {
    const rollout = table.word("rollout", row);
    if (rollout === "") continue;
    const attempt = attemptIdAt(table, row);
    const flags = [...flagsIn(table.word("attemptFlags", row)), ...flagsIn(table.word("flags", row))];
    // JSON writes NaN as null.
    yield {
      line: table.number("line", row),
      task: table.word("task", row),
      side: table.word("side", row),
      score: table.number("score", row),
      id: `${attempt}/${rollout}`,
      attempt,
      rollout,
      flags: [...new Set(flags.map(({ name }) => name))],
      step: table.number(STEP, row),
      split: table.word(SPLIT, row) || undefined,
      env: table.word(ENV, row) || undefined,
      ...(hasSteps && { group: table.word(GROUP, row), advantage: table.number(ADVANTAGE, row) }),
      ...(table.labels.size > 0 && { labels: labelsJson(labelsAt(table, row)) }),
    };
  }
}

function printRewards(
  terminal: Terminal,
  overview: RunOverview,
  rewards: Rewards,
  table: RolloutTable,
  link: LogLink | null,
): void {
  const { card } = overview;
  const { sections } = rewards;
  terminal.print(`${oneLine(joinParts([...new Set([cardTitle(card), card.name])]))}\n`);
  terminal.printTable(
    rewardFacts(overview, rewards, link && describeLink(link)).map(({ label, value }) => [label, value]),
  );
  if (sections.length > 0) {
    terminal.print();
    const hasFailed = sections.some((section) => section.withoutFailed.rollouts < section.all.rollouts);
    const reported = reportedColumn(sections);
    const rows = sections.map((section, at) => [
      describeSection(section),
      grouped(section.all.rollouts),
      describeMean(section.all),
      ...(hasFailed ? [describeMean(section.withoutFailed)] : []),
      ...(reported?.slice(at, at + 1) ?? []),
    ]);
    terminal.printTable(
      [
        [
          "",
          "scored",
          "mean reward",
          ...(hasFailed ? ["without failed"] : []),
          ...(reported ? ["reported"] : []),
        ],
        ...rows,
      ],
      [1],
    );
  }
  for (const report of rewards.breakdown) printReport(terminal, report);
  if ((card.steps?.count ?? 0) > 0) printSteps(terminal, table, link?.log ? link.logged : null);
  if ((card.steps?.count ?? 0) > 1) terminal.print("\nTo list one step's rollouts, pass RUN@STEP.");
  else if (table.size > 0) printAttempts(terminal, table);
}

function describeLink({ sentence, reason, log }: LogLink): string {
  return joinParts([`${sentence}.`, reason, !log && "Pass the log with --log."], " ");
}

function printSteps(terminal: Terminal, table: RolloutTable, logged: LogLink["logged"] | null): void {
  const rows = stepMeans(table).map((own, at) => [
    String(own.step),
    describeSection(own),
    grouped(own.rollouts),
    formatReward(own.mean),
    ...(logged ? [formatReward(logged[at] ?? null)] : []),
  ]);
  terminal.print();
  terminal.printTable(
    [["step", "split", "rollouts", "reward", ...(logged ? ["logged"] : [])], ...rows],
    [0, 2, 3, 4],
  );
}

function printAttempts(terminal: Terminal, table: RolloutTable): void {
  const hasGroups = table.hasNumbers(STEP);
  const rows = Array.from(attemptsIn(table), (attempt) => {
    const { label, repeat, rollouts, flags, size } = attempt;
    const marks = [...flags, ...rollouts.flatMap((rollout) => rollout.flags)].map(({ name }) => name);
    return [
      String(lineOf(attempt)),
      `${oneLine(label, 50)} ${repeat}`,
      formatReward(reward(attempt)),
      ...(hasGroups ? [attempt.fields.group ?? "", formatReward(attempt.numbers.advantage ?? null, 2)] : []),
      String(size?.replies ?? ""),
      [...new Set(marks)].join(", "),
    ];
  });
  terminal.print();
  terminal.printTable(
    [["line", "task", "reward", ...(hasGroups ? ["group", "advantage"] : []), "replies", "flags"], ...rows],
    hasGroups ? [0, 2, 4, 5] : [0, 2, 3],
  );
}

/** The mean score of the attempt's scored rollouts. */
function reward({ rollouts }: AttemptSummary): number | null {
  return mean(rollouts.map(({ score }) => score).filter(isPresent));
}
