import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Notice, Tabs } from "../common/controls";
import { useChanges, useSavedState } from "../common/host";
import { useQuery } from "../common/use-query";
import { api } from "./api";
import { CompareTab } from "./compare-tab";
import { HistoryTab } from "./history-tab";
import { SearchTab } from "./search-tab";
import { WeakSpotsTab } from "./weak-spots-tab";

const TABS = [
  { id: "search" as const, label: "Search" },
  { id: "weak-spots" as const, label: "Weak spots" },
  { id: "compare" as const, label: "Compare" },
  { id: "history" as const, label: "History" },
];
const POLL_MS = 150;

export function AnalysisPage(): VNode {
  const [revision] = useChanges();
  const [polls, setPolls] = useState(0);
  const [tab, setTab] = useSavedState<(typeof TABS)[number]["id"]>("tab", "search");
  const [filter, setFilter] = useSavedState("filter", "");
  const { value, error, isStale } = useQuery([revision, polls], () => api.call("getRuns", null));
  useEffect(() => {
    if (isStale || !value?.isReading) return undefined;
    const timer = setTimeout(() => setPolls(polls + 1), POLL_MS);
    return () => clearTimeout(timer);
  }, [value, isStale, polls]);

  if (error !== null) return <Notice tone="bad">{error}</Notice>;
  if (!value || value.isReading)
    return (
      <Notice tone="plain">Reading the runs{value && `, ${value.runs.length} of ${value.total}`}…</Notice>
    );
  if (value.total === 0)
    return (
      <Notice tone="plain">
        There is no eval run in this workspace yet. Get one with Rollscope: Pull Eval Run.
      </Notice>
    );
  const common = { revision, runs: value.runs };
  const showMatches = (query: string): void => {
    setFilter(query);
    setTab("search");
  };
  return (
    <main class="tabbed">
      <Tabs tabs={TABS} selected={tab} onSelect={setTab} />
      {value.problems.map((problem) => (
        <Notice key={problem} tone="warning">
          {problem}
        </Notice>
      ))}
      <div id="tab-panel" class="tabbed" role="tabpanel" aria-labelledby={`tab-${tab}`}>
        {tab === "search" && <SearchTab {...common} filter={filter} onFilter={setFilter} />}
        {tab === "weak-spots" && <WeakSpotsTab {...common} onFilter={showMatches} />}
        {tab === "compare" && <CompareTab {...common} />}
        {tab === "history" && <HistoryTab {...common} />}
      </div>
    </main>
  );
}
