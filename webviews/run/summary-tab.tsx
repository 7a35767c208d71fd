import type { ChartConfiguration } from "chart.js";
import type { VNode } from "preact";
import type { RunCard } from "../../src/core/rollouts/card";
import type { MeanReward, Rewards, RunOverview } from "../../src/core/rollouts/overview";
import {
  describeMean,
  describeSection,
  explainInterval,
  explainPooled,
  formatReward,
  reportedColumn,
} from "../../src/core/rollouts/wording";
import { capitalized, figure, grouped, plural } from "../../src/lib/text";
import { ChartCanvas, type Palette } from "../common/chart";
import { Page, Section } from "../common/page";
import { QueryStatus } from "../common/states";
import { Table } from "../common/table";
import { useQuery } from "../common/use-query";
import { api } from "./api";
import { AuditSection } from "./audit";
import { Facts, Figures, ReportSection } from "./reports";

type Bins = Rewards["distribution"];

/** The run's rewards as a whole. */
export function SummaryTab({ run, revision }: { run: RunOverview; revision: string }): VNode {
  const { rejection, facts, card, indexing } = run;
  const isLeftOut = !run.rewards && indexing === null;
  const query = useQuery([isLeftOut, revision], async () =>
    isLeftOut ? ((await api.call("getRewards", null)) ?? undefined) : undefined,
  );
  const rewards = run.rewards ?? query.value;
  const waiting = isLeftOut ? "Computing the summary…" : "The summary will appear when indexing finishes.";
  return (
    <Page label="Summary">
      {rejection && <ReportSection report={rejection} />}
      {!rewards && <QueryStatus query={query} waiting={waiting} />}
      {rewards && rewards.attempts > 0 && <Result rewards={rewards} card={card} />}
      {rewards && <Headlines {...rewards} />}
      {rewards && rewards.sections.length > 0 && <Sections sections={rewards.sections} />}
      {rewards && rewards.distribution.length > 0 && (
        <Section title="Rewards">
          <ChartCanvas
            label={`Rollouts by reward. ${rewards.distribution.map((bin) => `${binLabel(bin)}: ${bin.count}`).join(", ")}`}
            data={rewards.distribution}
            configure={configure}
            height={180}
          />
        </Section>
      )}
      {rewards && rewards.passAtK.length > 0 && (
        <Section title="pass@k">
          <Table
            columns={["k", "pass@k", "Tasks with k rollouts"]}
            rows={rewards.passAtK.map(({ k, value, tasks }) => [
              String(k),
              formatReward(value),
              grouped(tasks),
            ])}
          />
        </Section>
      )}
      {rewards?.audit && <AuditSection audit={rewards.audit} statedAs="Stored" />}
      {rewards?.breakdown.map((report) => (
        <ReportSection key={report.title} report={report} />
      ))}
      <Section title="Run">
        <Facts facts={facts} />
      </Section>
    </Page>
  );
}

function Result({ rewards, card }: { rewards: Rewards; card: RunCard }): VNode {
  const { noun, recordsFailures = false } = card;
  const { all, withoutFailed, sections, pooled, reported } = rewards;
  const canFail = recordsFailures || rewards.failedAttempts > 0;
  const [headline] = sections;
  const hasNoOverallMean = all.mean === null && headline !== undefined;
  const failed = all.rollouts - withoutFailed.rollouts;
  const interval = ({ interval: ends }: MeanReward): string | undefined =>
    ends ? `95%: ${formatReward(ends[0])} to ${formatReward(ends[1])}` : undefined;
  const figures: (Parameters<typeof Figures>[0]["figures"][number] | false)[] = [
    !hasNoOverallMean && [
      headline?.split === "train" ? "Mean training reward" : "Mean reward",
      formatReward(all.mean),
      interval(all),
    ],
    pooled !== undefined && ["Pooled mean", formatReward(pooled.mean), interval(pooled)],
    reported !== undefined && [
      "Reported",
      formatReward(reported.stated ?? reported.recomputed),
      reported.name,
    ],
    canFail &&
      !hasNoOverallMean && ["Without failed", formatReward(withoutFailed.mean), interval(withoutFailed)],
    [`${capitalized(noun)}s`, grouped(rewards.attempts)],
    canFail && ["Failed", grouped(rewards.failedAttempts)],
    ["Truncated", rewards.truncatedAttempts === null ? "unknown" : grouped(rewards.truncatedAttempts)],
    recordsFailures && ["Traceless", grouped(rewards.emptyAttempts)],
  ];
  const withoutMean = hasNoOverallMean
    ? "There is no overall mean, because splits and environments are never averaged together."
    : recordsFailures
      ? "No policy rollout has a reward. A judge's reward never counts towards the mean."
      : `No ${noun} has a reward.`;
  return (
    <Section title="Result">
      <Figures figures={figures.filter((one) => one !== false)} />
      <p class="muted">
        {pooled ? explainPooled(pooled) : all.mean === null ? withoutMean : explainInterval(all)}
        {failed > 0 && ` It includes ${plural(failed, "failed rollout")}. A provider outage scores 0.`}
        {failed === 0 &&
          rewards.failedAttempts > rewards.emptyAttempts &&
          !hasNoOverallMean &&
          (recordsFailures
            ? " No policy rollout failed, so the two means are equal."
            : " Failed rollouts have no reward, so the two means are equal.")}
        {rewards.emptyAttempts > 0 && " A traceless rollout has no reward, and is excluded from both means."}
      </p>
    </Section>
  );
}

/** The figures that are not the plain mean, with the run's own first. The audit has all of them. */
function Headlines({ reported, headlines = [] }: Pick<Rewards, "reported" | "headlines">): VNode | null {
  const rows = [
    ...(reported ? [reported] : []),
    ...headlines.filter(({ name }) => name !== reported?.name),
  ].flatMap(({ name, stated, recomputed, rule }) =>
    rule === null ? [] : [[name, formatReward(stated ?? recomputed), rule]],
  );
  if (rows.length === 0) return null;
  return (
    <Section title="As the harness reports it">
      <Table columns={["Figure", "Value", "Why it differs from the mean"]} rows={rows} />
    </Section>
  );
}

function Sections({ sections }: Pick<Rewards, "sections">): VNode {
  const hasFailed = sections.some(({ all, withoutFailed }) => withoutFailed.rollouts < all.rollouts);
  const reported = reportedColumn(sections);
  return (
    <Section title="By split and environment">
      <Table
        columns={[
          "Rollouts of",
          "Mean reward",
          ...(hasFailed ? ["Without failed"] : []),
          "Scored rollouts",
          "Tasks",
          ...(reported ? ["Reported"] : []),
        ]}
        rows={sections.map((section, at) => [
          describeSection(section),
          describeMean(section.all),
          ...(hasFailed ? [describeMean(section.withoutFailed)] : []),
          grouped(section.all.rollouts),
          grouped(section.all.tasks),
          ...(reported?.slice(at, at + 1) ?? []),
        ])}
      />
    </Section>
  );
}

function binLabel({ from, to }: Bins[number]): string {
  return from === to ? figure(from) : `${from} to ${to}`;
}

function configure(bins: Bins, { accent, bad }: Palette): ChartConfiguration<"bar"> {
  const hasFailed = bins.some(({ failed }) => failed > 0);
  const bars = { maxBarThickness: 64, categoryPercentage: 1, barPercentage: 0.9 };
  // So that the two differ in more than colour.
  const hollow = { backgroundColor: "transparent", borderColor: bad, borderWidth: 2 };
  return {
    type: "bar",
    data: {
      labels: bins.map(({ from, to }) => (from === to ? figure(from) : String(from))),
      datasets: [
        {
          ...bars,
          label: "finished",
          data: bins.map(({ count, failed }) => count - failed),
          backgroundColor: accent,
        },
        ...(hasFailed
          ? [{ ...bars, ...hollow, label: "failed", data: bins.map(({ failed }) => failed) }]
          : []),
      ],
    },
    options: {
      interaction: { mode: "index", intersect: false },
      scales: {
        x: { stacked: true, grid: { display: false }, title: { display: true, text: "reward" } },
        y: {
          stacked: true,
          title: { display: true, text: "rollouts" },
          ticks: { precision: 0, maxTicksLimit: 5 },
        },
      },
      plugins: {
        legend: { display: hasFailed, position: "right", labels: { boxWidth: 12 } },
        tooltip: {
          callbacks: {
            title: (items) =>
              items
                .slice(0, 1)
                .flatMap(({ dataIndex }) => bins.slice(dataIndex, dataIndex + 1).map(binLabel)),
          },
        },
      },
    },
  };
}
