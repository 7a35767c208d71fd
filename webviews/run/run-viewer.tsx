import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { RunOverview } from "../../src/core/rollouts/run";
import { Link, Notice, Tabs } from "../common/controls";
import { saveState, useChanges, useSavedState } from "../common/host";
import { useQuery } from "../common/use-query";
import { api } from "./api";
import type { Choices } from "./columns";
import { FilesTab } from "./files-tab";
import { Header } from "./header";
import { LogsTab } from "./reports";
import { SamplesTab } from "./samples-tab";
import { SummaryTab } from "./summary-tab";
import { VerdictTab } from "./verdict-tab";
import { WeakSpotsTab } from "./weak-spots-tab";

type Tab = "samples" | "verdict" | "weak-spots" | "logs" | "files";

const POLL_MS = 150;

export function RunViewer(): VNode {
  const [generation, reopen] = useChanges();
  const [polls, setPolls] = useState(0);
  // The revision travels with the overview. Were it to change first, the tabs would ask a run that is
  // still being indexed, and never learn that it had finished.
  const { value, error, isStale } = useQuery([generation, polls], async () => {
    const run = await api.call("getOverview", null);
    return { run, revision: `${generation} ${run.indexing === null ? "indexed" : "indexing"}` };
  });
  const run = value?.run;

  useEffect(() => {
    if (isStale || run?.indexing == null) return undefined;
    const timer = setTimeout(() => setPolls(polls + 1), POLL_MS);
    return () => clearTimeout(timer);
  }, [run, isStale, polls]);

  if (error !== null) {
    const retry = (): void => void api.call("reload", null).then(reopen);
    return (
      <Notice tone="bad">
        {error} <Link onClick={retry}>Try again</Link>
      </Notice>
    );
  }
  return value ? <LoadedRun {...value} /> : <Notice tone="plain">Opening the run…</Notice>;
}

/** `revision` changes whenever earlier answers about the run may no longer hold. */
function LoadedRun({ run, revision }: { run: RunOverview; revision: string }): VNode {
  const [chosenTab, setTab] = useSavedState<Tab | null>("tab", null);
  const [selected, setSelected] = useSavedState<string | null>("selected", null);
  const [filter, setFilter] = useSavedState("filter", "");
  // The tab starts afresh for each request, from the saved state.
  const [requests, setRequests] = useState(0);
  useQuery([revision], async () => {
    const request = await api.call("takeShowRequest", null);
    if (!request) return;
    const { attempt, rollout } = request;
    saveState(
      "choices",
      (rollout === undefined ? [null, null] : [{ rollout }, { rollout: null }]) satisfies Choices,
    );
    setSelected(attempt);
    setFilter(request.filter);
    setTab(attempt === null ? "verdict" : "samples");
    setRequests((count) => count + 1);
  });
  const isEmpty = run.indexing === null && run.attemptCount === 0;
  const tab = chosenTab ?? (isEmpty || run.card.outcome === "failed" ? "verdict" : "samples");
  const openAttempt = (attempt: string): void => {
    setSelected(attempt);
    setFilter("");
    setTab("samples");
  };
  const showMatches = (query: string): void => {
    setFilter(query);
    setTab("samples");
  };
  const tabs = [
    { id: "samples", label: run.card.episodes ? "Episodes" : "Samples", count: run.attemptCount },
    { id: "verdict", label: run.card.episodes ? "Summary" : "Verdict" },
    { id: "weak-spots", label: "Weak spots" },
    { id: "logs", label: "Logs" },
    { id: "files", label: "Files" },
  ] satisfies { id: Tab; label: string; count?: number }[];
  return (
    <>
      <Header run={run} onShowVerdict={() => setTab("verdict")} onShowFiles={() => setTab("files")} />
      <main class="tabbed">
        <Tabs tabs={tabs} selected={tab} onSelect={setTab} />
        <div id="tab-panel" class="tabbed" role="tabpanel" aria-labelledby={`tab-${tab}`}>
          {tab === "samples" && (
            <SamplesTab
              key={requests}
              run={run}
              revision={revision}
              selected={selected}
              onSelect={setSelected}
              filter={filter}
              onFilter={setFilter}
            />
          )}
          {tab === "verdict" &&
            (run.card.episodes ? (
              <SummaryTab run={run} />
            ) : (
              <VerdictTab run={run} revision={revision} onOpenAttempt={openAttempt} />
            ))}
          {tab === "weak-spots" && <WeakSpotsTab revision={revision} onFilter={showMatches} />}
          {tab === "logs" && <LogsTab revision={revision} />}
          {tab === "files" && <FilesTab run={run} />}
        </div>
      </main>
    </>
  );
}
