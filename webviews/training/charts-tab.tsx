import type { VNode } from "preact";
import { useContext } from "preact/hooks";
import type { ChartQuery, Metric, Overview } from "../../src/core/training/views";
import { matchesWords, printable } from "../../src/lib/text";
import { IconButton, Link, Notice } from "../common/controls";
import { Choice, Search, WholeNumber } from "../common/fields";
import { useSavedState } from "../common/host";
import { Scroller } from "../common/scroller";
import { api } from "./api";
import { ChartCard } from "./chart-card";
import { FindingBanner, type FindingInRun, isTrouble, type ShowFinding } from "./findings";
import type { Remedy } from "./lines";
import { RolloutsContext, RolloutsLink } from "./rollouts";

interface ChartsTabProps {
  overview: Overview;
  colours: Record<string, number>;
  revision: number;
  binSize: number;
  onBinSize: (size: number) => void;
  grouping: ChartQuery["grouping"];
  onGrouping: (grouping: ChartQuery["grouping"]) => void;
  savedRange: ChartQuery["range"];
  onRange: (range: ChartQuery["range"]) => void;
  shownFinding: FindingInRun | undefined;
  onShowFinding: ShowFinding;
  onShowHealth: () => void;
}

export function ChartsTab({
  overview,
  colours,
  revision,
  binSize,
  onBinSize,
  grouping,
  onGrouping,
  savedRange,
  onRange: setRange,
  shownFinding,
  onShowFinding,
  onShowHealth,
}: ChartsTabProps): VNode {
  const [search, setSearch] = useSavedState("search", "");
  const [pinned, setPinned] = useSavedState<string[]>("pinned", []);
  const [logged, setLogged] = useSavedState<string[]>("logScale", []);
  const [smoothing, setSmoothing] = useSavedState("smoothing", 1);
  // The keys of the chart that was dragged, which determine whether to open training or validation rollouts.
  const [zoomedKeys, setZoomedKeys] = useSavedState<string[]>("zoomedKeys", []);
  const hasRollouts = useContext(RolloutsContext).runs.length > 0;
  const { metrics, runs } = overview;
  const ids = runs.map(({ id }) => id);
  const toggled = (list: string[], id: string): string[] =>
    list.includes(id) ? list.filter((other) => other !== id) : [...list, id];
  const trouble = shownFinding && isTrouble(shownFinding.finding) ? shownFinding.finding : null;
  const found = metrics.filter(({ title, keys }) => matchesWords(search, [title, ...keys]));
  const shown = [
    ...new Set([
      ...metrics.filter(({ keys }) => keys.some((key) => trouble?.metrics.includes(key))),
      ...metrics.filter(({ id }) => pinned.includes(id)),
      ...found,
    ]),
  ];
  const lastStep = Math.max(1, ...runs.map(({ highestStep }) => highestStep));
  // A zoom saved for other runs may start after these runs end.
  const range = savedRange && savedRange[0] < lastStep ? savedRange : null;
  const [from, to] = range ?? [0, lastStep];
  const move = (start: number, end: number): void =>
    setRange(
      end - start >= lastStep
        ? null
        : [Math.max(0, Math.floor(start)), Math.ceil(Math.max(end, end - start, start + 2))],
    );
  const quarter = Math.max(1, Math.round((to - from) / 4));
  const showAll = (): void => {
    setRange(null);
    setZoomedKeys([]);
    // The link is about to disappear, and would take the focus with it.
    document.querySelector<HTMLElement>(".zoom button")?.focus();
  };
  const applyRemedy = (way: Remedy, { id }: Metric): void => {
    const ways: Record<Remedy, () => void> = {
      "all steps": () => setRange(null),
      "linear scale": () => setLogged(toggled(logged, id)),
      "each run": () => onGrouping("none"),
      "no bins": () => onBinSize(1),
      health: onShowHealth,
    };
    document.querySelector<HTMLElement>('.scroll[aria-label="Charts"]')?.focus();
    ways[way]();
  };
  const clearSearch = (): void => {
    setSearch("");
    document.querySelector<HTMLElement>(".tools input")?.focus();
  };

  return (
    <>
      <div class="tools">
        <Search label="Search metrics" value={search} onChange={setSearch} />
        <WholeNumber
          label="Bin"
          title="Number of steps to average into one point"
          value={binSize}
          onChange={onBinSize}
        />
        <WholeNumber
          label="Smooth"
          title="Number of points in the trailing mean. The raw values are drawn faintly behind it"
          value={smoothing}
          onChange={setSmoothing}
        />
        <Choice
          label="Grouping"
          value={grouping}
          options={[
            ["none", "Each run"],
            ["seeds", "Mean of seeds"],
            ["all", "Mean of all"],
          ]}
          onChange={onGrouping}
        />
        <span class="zoom">
          <IconButton icon="zoom-in" label="Zoom in" onClick={() => move(from + quarter, to - quarter)} />
          <IconButton
            icon="zoom-out"
            label="Zoom out"
            onClick={() => move(from - 2 * quarter, to + 2 * quarter)}
          />
          <IconButton
            icon="arrow-left"
            label="Earlier steps"
            onClick={() => move(from - quarter, to - quarter)}
          />
          <IconButton
            icon="arrow-right"
            label="Later steps"
            onClick={() => from + quarter < lastStep && move(from + quarter, to + quarter)}
          />
        </span>
        <IconButton
          icon="link"
          label="Link a run to its rollouts…"
          onClick={() => void api.call("tieRollouts", { runs: ids })}
        />
        {range ? (
          <span role="status">
            Steps {range[0]} to {range[1]} <Link onClick={showAll}>Show all</Link>
          </span>
        ) : savedRange ? (
          <span role="status">
            All steps are shown, because the saved zoom starts at step {savedRange[0]}, after these runs end.{" "}
            <Link onClick={showAll}>Clear the zoom</Link>
          </span>
        ) : (
          <span class="muted">
            Drag to zoom. Click a point {hasRollouts ? "for its rollouts" : "to open its log line"}.
          </span>
        )}
        {range && (
          <RolloutsLink
            asked={{ runs: ids, keys: zoomedKeys, from, to, isAbandoned: false }}
            text={`Show rollouts of steps ${from} to ${to}`}
          />
        )}
        {range && (
          <RolloutsLink
            asked={{ runs: ids, keys: zoomedKeys, from, to, isAbandoned: false, explains: true }}
            text="What changed here?"
          />
        )}
      </div>
      <Scroller label="Charts" subject={`${search} ${trouble?.code ?? ""} ${trouble?.from ?? ""}`}>
        {shownFinding && <FindingBanner shown={shownFinding} onShow={onShowFinding} />}
        {runs.map(
          ({ id, name, error }) =>
            error !== null && (
              <Notice key={id} tone="warning">
                {printable(`${name}: ${error}`)}{" "}
                <Link onClick={() => void api.call("removeRun", { id })}>Remove from the charts</Link>
              </Notice>
            ),
        )}
        {metrics.length === 0 && runs.every(({ error }) => error === null) && (
          <Notice tone="plain">These logs have no metrics.</Notice>
        )}
        {metrics.length > 0 && found.length === 0 && (
          <Notice tone="plain">
            No metric matches the search. <Link onClick={clearSearch}>Clear the search</Link>
          </Notice>
        )}
        <div class="chart-grid">
          {shown.map((metric) => (
            <ChartCard
              key={metric.id}
              {...{ metric, runs, colours, revision }}
              query={{ range, binSize, smoothing, grouping }}
              isPinned={pinned.includes(metric.id)}
              isLogScale={logged.includes(metric.id)}
              onPin={() => setPinned(toggled(pinned, metric.id))}
              onLogScale={() => setLogged(toggled(logged, metric.id))}
              onZoom={(start, end) => {
                setZoomedKeys(metric.keys);
                move(start, end);
              }}
              onRemedy={(way) => applyRemedy(way, metric)}
              markedStep={trouble?.from ?? null}
            />
          ))}
        </div>
      </Scroller>
    </>
  );
}
