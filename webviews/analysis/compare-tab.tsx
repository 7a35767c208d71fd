import type { ComponentChildren, VNode } from "preact";
import type { Comparison, Pairing, ShownTask } from "../../src/core/analysis/views";
import {
  BENCHMARK_COLUMNS,
  BENCHMARKS_CAVEAT,
  comparisonVerdict,
  describeCompared,
  describePooled,
  MEASURE_COLUMNS,
  measureTexts,
  METRIC_COLUMNS,
  METRICS_CAVEAT,
  pairingsOf,
} from "../../src/core/analysis/wording";
import { formatReward } from "../../src/core/rollouts/wording";
import { oneLine, signed } from "../../src/lib/text";
import { Fold, Link, Notice } from "../common/controls";
import { Choice } from "../common/fields";
import { useSavedState } from "../common/host";
import { FIRST_ROWS, ShowMore } from "../common/links";
import { ReportButton } from "../common/report-button";
import { Scroller } from "../common/scroller";
import { QueryStatus } from "../common/states";
import { Table } from "../common/table";
import { useQuery } from "../common/use-query";
import { api, type TabProps } from "./api";
import { Notes } from "./notes";
import type { Pooled } from "../../src/core/rollouts/analysis-figures";

// More would push the regressions off screen.
const OPEN_METRICS = 12;

export function CompareTab({ revision, runs, onExplain }: TabProps & { onExplain: () => void }): VNode {
  const [saved, setPaths] = useSavedState<string[]>("compared", []);
  const paths = saved.filter((path) => runs.some((run) => run.path === path));
  const query = useQuery([revision, paths], async () =>
    paths.length < 2 ? null : { paths, comparison: await api.call("compare", { paths }) },
  );
  // The verdict does not name its runs, so a verdict for other runs must not stay visible.
  const value = query.value?.paths.join() === paths.join() ? query.value : undefined;
  const choice = (at: number): VNode => (
    <Choice
      key={at}
      label={["First run", "Second run"][at] ?? `Repeat ${at + 1}`}
      value={paths[at] ?? ""}
      options={[
        ["", at < 2 ? "Choose a run…" : at < paths.length ? "Remove this repeat" : "Pool another repeat…"],
        ...runs.flatMap(({ path, name }): [string, string][] =>
          path === paths[at] || !paths.includes(path) ? [[path, oneLine(name, 100)]] : [],
        ),
      ]}
      onChange={(path) => setPaths([...paths.slice(0, at), path, ...paths.slice(at + 1)].filter(Boolean))}
    />
  );
  return (
    <>
      <div class="tools">
        {choice(0)} minus {choice(1)}
        {paths.slice(2).map((_, at) => choice(at + 2))}
        {value?.comparison.pooled && choice(paths.length)}
        {paths.length > 1 && (
          <Link title="What the first run does more and less often than the second" onClick={onExplain}>
            What changed?
          </Link>
        )}
        {paths.length === 2 && (
          <Link
            title="Make `rollscope check` and the Problems panel fail if the first run is worse than the second"
            onClick={() => void api.call("addGate", { candidate: paths[0] ?? "", baseline: paths[1] ?? "" })}
          >
            Add a gate…
          </Link>
        )}
        {value && <ReportButton of="this comparison" subject={() => ({ command: "compare", runs: paths })} />}
      </div>
      <Scroller label="Comparison" subject={paths.join()} class="analysis-body" isBusy={query.isStale}>
        {paths.length > 1 && <QueryStatus query={{ ...query, value }} waiting="Pairing the tasks…" />}
        {paths.length < 2 && (
          <Notice tone="plain">
            Choose two runs to compare them task by task, and see whether the difference is significant.
          </Notice>
        )}
        {value && <Result {...value} />}
      </Scroller>
    </>
  );
}

function Result({ paths, comparison }: { paths: string[]; comparison: Comparison<ShownTask> }): VNode {
  const { pooled, notes, failures } = comparison;
  const compared = describeCompared(comparison);
  return (
    <>
      {compared !== null && <p>{compared}</p>}
      <Notes notes={notes} failures={failures} />
      {pairingsOf(comparison).map((pairing) => (
        <PairingResult key={pairing.env} {...{ paths, pairing, pooled }} />
      ))}
    </>
  );
}

function PairingResult({
  paths,
  pairing,
  pooled,
}: {
  paths: string[];
  pairing: Pairing<ShownTask>;
  pooled: Pooled | null;
}): VNode {
  const { env, measures, metrics, tasks, benchmarks } = pairing;
  const [count, setCount] = useSavedState(`listedTasks${env ?? ""}`, FIRST_ROWS);
  const open = ({ shown }: ShownTask): void =>
    void api.call("show", {
      targets: shown.map((one, at) => ({ ...one, path: paths[at] ?? "", filter: "" })),
    });
  const taskRow = (task: ShownTask): ComponentChildren[] => [
    <Link title="Open both runs' rollouts side by side" onClick={() => open(task)}>
      {oneLine(task.label, 70)}
    </Link>,
    formatReward(task.first),
    formatReward(task.second),
    signed(task.first - task.second, 3),
  ];
  return (
    <>
      {env !== null && <h2>{oneLine(env) || "Unknown environment"}</h2>}
      <p role="status">{comparisonVerdict(pairing)}</p>
      {measures.length > 0 && (
        <Table label="Differences" columns={MEASURE_COLUMNS} rows={measures.map(measureTexts)} isWide />
      )}
      {pooled && describePooled(pooled).map((paragraph) => <p key={paragraph}>{paragraph}</p>)}
      {metrics.length > 0 && (
        <Fold label={`By metric (${metrics.length})`} open={metrics.length <= OPEN_METRICS}>
          <Table label="Metrics" columns={METRIC_COLUMNS} rows={metrics.map(measureTexts)} isWide />
          <p class="muted">{METRICS_CAVEAT}</p>
        </Fold>
      )}
      {benchmarks.length > 0 && (
        <Fold label={`By benchmark (${benchmarks.length})`} open={benchmarks.length <= FIRST_ROWS}>
          <Table label="Benchmarks" columns={BENCHMARK_COLUMNS} rows={benchmarks.map(measureTexts)} isWide />
          <p class="muted">{BENCHMARKS_CAVEAT}</p>
        </Fold>
      )}
      {pooled?.lossesCaveat && <Notice tone="warning">{pooled.lossesCaveat}</Notice>}
      {tasks.length > 0 && (
        <Table
          label="Tasks, regressions first"
          columns={["Task, regressions first", "First", "Second", "Difference"]}
          rows={tasks.slice(0, count).map(taskRow)}
          isWide
        />
      )}
      <ShowMore shown={count} total={tasks.length} onShow={setCount} />
    </>
  );
}
