import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { pathTail } from "../../src/lib/text";
import { Link, Notice } from "../common/controls";
import { saveState, useChanges, useSavedState } from "../common/host";
import { QueryStatus, Waiting } from "../common/states";
import { Tabs } from "../common/tabs";
import { useFilter } from "../common/use-filter";
import { PROGRESS_MS, useQuery } from "../common/use-query";
import { api } from "./api";
import { CompareTab } from "./compare-tab";
import { hasDuel } from "./albedo/has-duel";
import { HistoryTab } from "./albedo/history-tab";
import { type RankChoices, RankTab } from "./rank-tab";
import { SearchTab } from "./search-tab";
import { WeakSpotsTab } from "./weak-spots-tab";
import { WhatChangedTab } from "./what-changed-tab";

const TABS = [
  { id: "search", label: "Search" },
  { id: "weak-spots", label: "Weak spots" },
  { id: "compare", label: "Compare" },
  { id: "rank", label: "Rank" },
  { id: "what-changed", label: "What changed" },
  { id: "history", label: "History" },
] as const;

const OUTDATED_CHECK_MS = 2000;

export function AnalysisPage(): VNode {
  const changes = useChanges();
  const [savedTab, setTab] = useSavedState<(typeof TABS)[number]["id"]>("tab", "search");
  const [given, setGiven] = useSavedState<string[]>("givenRuns", []);
  // A tab reads its saved choices when it mounts, so each request remounts it.
  const [requests, setRequests] = useState(0);
  useEffect(() => {
    void api.call("takeRequest", null).then((request) => {
      if (!request) return;
      if (request.tab === "rank") saveState("ranked", { baseline: request.baseline } satisfies RankChoices);
      else {
        saveState("compared", request.paths);
        setGiven(request.paths);
      }
      setTab(request.tab);
      setRequests((count) => count + 1);
    });
  }, [changes, setGiven, setTab]);
  const filter = useFilter();
  const query = useQuery(
    [changes],
    async () => ({ ...(await api.call("getRuns", null)), revision: changes }),
    ({ isReading }) => (isReading ? PROGRESS_MS : null),
  );
  // Keep the old page while the runs reload, to preserve the focus and scroll position.
  const lastRead = useRef(query.value);
  if (query.value && !query.value.isReading) lastRead.current = query.value;
  const value = lastRead.current;
  const reading = query.value?.isReading && (
    <Waiting>
      Reading the runs, {query.value.runs.length} of {query.value.total}…
    </Waiting>
  );
  if (!value || query.error !== null)
    return reading || <QueryStatus query={query} waiting="Reading the runs…" />;
  if (value.total === 0 && given.length === 0)
    return (
      <Notice tone="plain">
        No rollouts were found in this workspace. Open the folder that your trainer or eval harness writes to.
      </Notice>
    );
  const tabs = TABS.filter(({ id }) => id !== "history" || hasDuel(value.runs));
  const tab = tabs.some(({ id }) => id === savedTab) ? savedTab : "search";
  const common = { revision: value.revision, runs: value.runs };
  const unlisted = given
    .filter((path) => !value.runs.some((run) => run.path === path))
    .map((path) => ({ path, id: path, name: pathTail(path, 2), source: "", hasSteps: false, subjects: [] }));
  const compared = { ...common, runs: [...unlisted, ...value.runs] };
  // A comparison reports gaps in its own runs. Gaps in other runs would look as if they applied to it.
  const gaps = ["compare", "rank", "what-changed"].includes(tab) ? [] : value.gaps;
  const showMatches = (query: string): void => {
    filter.setText(query);
    setTab("search");
  };
  return (
    <Tabs tabs={tabs} selected={tab} onSelect={setTab}>
      {[...value.problems, ...gaps].map((problem) => (
        <Notice key={problem} tone="warning">
          {problem}
        </Notice>
      ))}

      {tab === "search" && <SearchTab {...common} filter={filter} />}
      {tab === "weak-spots" && <WeakSpotsTab {...common} onFilter={showMatches} />}
      {tab === "compare" && (
        <CompareTab key={requests} {...compared} onExplain={() => setTab("what-changed")} />
      )}
      {tab === "rank" && <RankTab key={requests} {...common} />}
      {tab === "what-changed" && <WhatChangedTab {...compared} />}
      {tab === "history" && <HistoryTab {...common} />}
      {reading || <OutdatedNotice key={value.revision} />}
    </Tabs>
  );
}

function OutdatedNotice(): VNode | null {
  const { value: isOutdated } = useQuery(
    [],
    () => api.call("isOutdated", null),
    (answer) => (answer ? null : OUTDATED_CHECK_MS),
  );
  if (!isOutdated) return null;
  return (
    <Notice tone="warning">
      Some runs have changed since they were read.{" "}
      <Link onClick={() => void api.call("refresh", null)}>Reload them</Link>
    </Notice>
  );
}
