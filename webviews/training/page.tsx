import type { VNode } from "preact";
import type { ChartQuery, Overview } from "../../src/core/training/views";
import { describeRun } from "../../src/core/training/wording";
import { joinParts, oneLine, printable } from "../../src/lib/text";
import { Link, Notice, Tabs } from "../common/controls";
import { useChanges, useSavedState } from "../common/host";
import { Page, Section } from "../common/page";
import { useQuery } from "../common/use-query";
import { api } from "./api";
import { CandidatesTab } from "./candidates-tab";
import { ChartsTab } from "./charts-tab";
import { strokeOf } from "./colours";
import { TablesTab } from "./tables-tab";

type Tab = "charts" | "health" | "tables" | "candidates";

export function TrainingPage(): VNode {
  const [changes] = useChanges();
  const [chosenTab, setTab] = useSavedState<Tab>("tab", "charts");
  const [binSize, setBinSize] = useSavedState("binSize", 1);
  const [grouping, setGrouping] = useSavedState<ChartQuery["grouping"]>("grouping", "none");
  const { value, error } = useQuery([changes], async () => ({
    overview: await api.call("getOverview", null),
    colours: await api.call("getColours", null),
    revision: changes,
  }));
  if (error !== null) return <Notice tone="bad">{error}</Notice>;
  if (!value) return <Notice tone="plain">Reading the logs…</Notice>;
  const { overview, colours, revision } = value;
  const { runs } = overview;
  if (runs.length === 0)
    return (
      <Notice tone="plain">
        No run is ticked. Tick some in the Training Runs view, or run Rollscope: Chart Training Log.
      </Notice>
    );

  const tabs: { id: Tab; label: string; count?: number }[] = [
    { id: "charts", label: "Charts" },
    { id: "health", label: "Health", count: runs.flatMap(({ troubles }) => troubles).length },
    { id: "tables", label: "Tables" },
    ...(runs.some(({ isVariant }) => isVariant) ? [{ id: "candidates" as const, label: "Candidates" }] : []),
  ];
  const tab = tabs.some(({ id }) => id === chosenTab) ? chosenTab : "charts";
  // A group is drawn in the colour of its first run.
  const leaderOf = (run: (typeof runs)[number]): typeof run =>
    runs.find(
      ({ seedGroup }) =>
        tab === "charts" && (grouping === "all" || (grouping === "seeds" && seedGroup === run.seedGroup)),
    ) ?? run;
  return (
    <>
      <ul class="legend" aria-label="Runs">
        {runs.map((run) => {
          const { colour, dash } = strokeOf(colours[leaderOf(run).id]);
          return (
            <li key={run.id} title={joinParts([run.id, run.error], "\n")}>
              <svg width="22" height="8" aria-hidden="true">
                <line
                  x2="22"
                  y1="4"
                  y2="4"
                  stroke={colour}
                  stroke-width="3"
                  stroke-dasharray={dash.join(" ")}
                />
              </svg>{" "}
              {printable(run.name)}{" "}
              <span class={run.error ? "warning" : "muted"}>
                {joinParts([
                  run.isLive && "live",
                  run.error === null
                    ? runs.length <= 8
                      ? describeRun(run)
                      : run.stepSource === "estimated" && "steps estimated"
                    : oneLine(run.error, 60),
                ])}
              </span>
            </li>
          );
        })}
      </ul>
      <main class="tabbed">
        <Tabs tabs={tabs} selected={tab} onSelect={setTab} />
        <div id="tab-panel" class="tabbed" role="tabpanel" aria-labelledby={`tab-${tab}`}>
          {tab === "charts" && (
            <ChartsTab
              {...{ overview, colours, revision, binSize, grouping }}
              onBinSize={setBinSize}
              onGrouping={setGrouping}
            />
          )}
          {tab === "health" && <HealthTab overview={overview} />}
          {tab === "tables" && (
            <TablesTab
              revision={revision}
              colours={Object.fromEntries(runs.map(({ id, name }) => [name, colours[id]]))}
            />
          )}
          {tab === "candidates" && <CandidatesTab overview={overview} revision={revision} />}
        </div>
      </main>
    </>
  );
}

function HealthTab({ overview: { runs } }: { overview: Overview }): VNode {
  return (
    <Page label="Health">
      {runs.map(({ id, name, troubles, skipped, unchecked, error }) => (
        <Section key={id} title={printable(name)}>
          {error !== null && <Notice tone="bad">{printable(error)}</Notice>}
          {error === null && troubles.length === 0 && <Notice tone="good">No check found trouble.</Notice>}
          {[...troubles, ...skipped].map(({ message, place }, index) => (
            <Notice key={index} tone="warning">
              {printable(message)}{" "}
              {!place.file.includes("tfevents") && (
                <Link title={place.file} onClick={() => void api.call("openPlace", place)}>
                  Line {place.line}
                </Link>
              )}
            </Notice>
          ))}
          {error === null && unchecked.length > 0 && (
            <p class="muted">Not checked, for lack of their metrics: {unchecked.join(", ")}.</p>
          )}
        </Section>
      ))}
    </Page>
  );
}
