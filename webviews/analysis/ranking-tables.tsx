import type { VNode } from "preact";
import {
  breakdownsOf,
  describeRanking,
  describeUnpaired,
  MARKS_LEGEND,
  rankingColumns,
  rankingRows,
  standingsVerdict,
} from "../../src/core/analysis/ranking-wording";
import type { RankedRun, Ranking, Standings } from "../../src/core/analysis/views";
import { oneLine } from "../../src/lib/text";
import { Fold, IconButton, Link, Notice } from "../common/controls";
import { saveState } from "../common/host";
import { Table } from "../common/table";
import { Notes } from "./notes";
import { FIRST_VIEW, type GridView } from "./task-grid";

// The interval chart's column comes after the intervals' numbers.
const CHART_COLUMN = 5;

interface RankingTablesProps {
  ranking: Ranking;
  onShowTasks: () => void;
  onBaseline: (run: RankedRun) => void;
}

export function RankingTables({ ranking, onShowTasks, onBaseline }: RankingTablesProps): VNode {
  return (
    <>
      <p>{oneLine(describeRanking(ranking))}</p>
      <Notes notes={ranking.notes} failures={ranking.failures} />
      {ranking.standings.map((standings, environment) => (
        <StandingsTables
          key={standings.env}
          {...{ standings, onBaseline }}
          onShowTasks={(order) => {
            saveState("grid", { environment, order: { ...FIRST_VIEW.order, ...order } } satisfies GridView);
            onShowTasks();
          }}
        />
      ))}
    </>
  );
}

interface StandingsProps extends Pick<RankingTablesProps, "onBaseline"> {
  standings: Standings;
  onShowTasks: (order: Partial<GridView["order"]>) => void;
}

function StandingsTables({ standings, onShowTasks, onBaseline }: StandingsProps): VNode {
  const { env, runs } = standings;
  const unpaired = describeUnpaired(standings);
  const breakdowns = breakdownsOf(standings);
  const ends = runs.flatMap(({ measure }) => measure.interval ?? [measure.difference]);
  const scale = { low: Math.min(0, ...ends), high: Math.max(0, ...ends) };
  const rows = rankingRows(standings).map(([rank, , ...texts], at) => {
    const run = runs[at] as RankedRun;
    const name = (
      <Link
        title="List the tasks, with this run's regressions first"
        onClick={() => onShowTasks({ by: run.side })}
      >
        {oneLine(run.name, 70)}
      </Link>
    );
    const pin = !run.isBaseline && (
      <IconButton
        icon="pin"
        label={`Make ${oneLine(run.name, 70)} the baseline`}
        onClick={() => onBaseline(run)}
      />
    );
    return [rank, name, ...texts, pin].toSpliced(CHART_COLUMN, 0, <IntervalBar run={run} {...scale} />);
  });
  const columns = [...rankingColumns(standings), "Pin"].toSpliced(CHART_COLUMN, 0, "Worse · better");
  return (
    <>
      {env !== null && <h2>{oneLine(env) || "Unknown environment"}</h2>}
      <p role="status">{oneLine(standingsVerdict(standings))}</p>
      {unpaired !== null && (
        <Notice tone="warning">
          {oneLine(unpaired)} <Link onClick={() => onShowTasks({ onlyUnpaired: true })}>List them</Link>
        </Notice>
      )}
      <Table label="Ranking" columns={columns} rows={rows} isWide />
      <p>
        <Link onClick={() => onShowTasks({})}>Show each task in each run</Link>
      </p>
      {breakdowns.map(({ title, columns: heads, rows: cells }) => (
        <Fold key={title} label={`By ${title.toLowerCase()} (${cells.length})`} open>
          <Table label={`By ${title.toLowerCase()}`} columns={heads} rows={cells} isWide />
        </Fold>
      ))}
      {breakdowns.length > 0 && <p class="muted">{MARKS_LEGEND}</p>}
    </>
  );
}

/** This repeats the numbers next to it, so it is hidden from screen readers. */
function IntervalBar({ run, low, high }: { run: RankedRun; low: number; high: number }): VNode {
  const { difference, interval, isSettled } = run.measure;
  const x = (value: number): number => 5 + (130 * (value - low)) / (high - low || 1);
  const tone = isSettled ? (difference > 0 ? "good" : "bad") : "";
  return (
    <svg class={`interval-bar ${tone}`} width="140" height="18" aria-hidden="true">
      <line class="zero" x1={x(0)} x2={x(0)} y1="0" y2="18" />
      {interval && <line x1={x(interval[0])} x2={x(interval[1])} y1="9" y2="9" />}
      <circle cx={x(difference)} cy="9" r="3" />
    </svg>
  );
}
