import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { ListQuery, SortKey } from "../../src/core/rollouts/attempt-list";
import type { RunOverview } from "../../src/core/rollouts/run";
import { joinParts } from "../../src/lib/text";
import { Icon, Notice } from "../common/controls";
import { useSavedState } from "../common/host";
import { useQuery } from "../common/use-query";
import { VirtualList } from "../common/virtual-list";
import { api } from "./api";
import { DuelRow, EpisodeRow } from "./sample-row";

interface SampleListProps {
  run: RunOverview;
  revision: string;
  selected: string | null;
  onSelect: (attempt: string) => void;
}

const PAGE = 100;

type Columns = { sort: SortKey; label: string; title: string }[];

const EPISODE_COLUMNS: Columns = [
  { sort: "label", label: "Task", title: "task" },
  { sort: "reward", label: "Reward", title: "the mean reward of its trainable agents" },
  { sort: "replies", label: "Turns", title: "the number of their replies" },
  { sort: "tokens", label: "Tokens", title: "the tokens that all its agents used" },
];

const DUEL_COLUMNS: Columns = [
  { sort: "label", label: "Sample", title: "sample" },
  { sort: "first", label: "Chal", title: "the challenger's score" },
  { sort: "second", label: "King", title: "the king's score" },
  { sort: "difference", label: "Δ", title: "the challenger's score minus the king's" },
];

export function SampleList({ run, revision, selected, onSelect }: SampleListProps): VNode {
  const isEpisodes = run.card.episodes !== undefined;
  // Episodes are written as they finish, so it takes a sort to bring those of one task together.
  const [query, setQuery] = useSavedState<ListQuery>("list", {
    filter: "",
    sort: isEpisodes ? "label" : "file",
    descending: false,
  });
  const noun = isEpisodes ? "episode" : "sample";
  const [top, setTop] = useState(0);
  const isIndexing = run.indexing !== null;

  // The page in sight and those on either side, so that ordinary scrolling never outruns the data.
  const first = Math.max(0, (Math.floor(top / PAGE) - 1) * PAGE);
  const page = useQuery([query, first, revision, run.attemptCount], async () => ({
    first,
    ...(await api.call("listAttempts", { ...query, first, count: 3 * PAGE })),
  }));
  const { rows = [], total = 0, first: loadedFrom = 0 } = page.value ?? {};
  const inPage = rows.findIndex(({ id }) => id === selected);
  const found = useQuery([query, selected, revision, run.attemptCount], async () =>
    selected === null ? -1 : api.call("findAttempt", { ...query, attempt: selected }),
  );
  const cursor = inPage >= 0 ? loadedFrom + inPage : (found.value ?? -1);

  // A selection that the filter hides gives way to the first row. One that indexing has yet to reach does not.
  const isLost = selected === null || (!isIndexing && !found.isStale && found.value === -1);
  const fallback = isLost && !page.isStale ? rows[0]?.id : undefined;
  useEffect(() => {
    if (fallback !== undefined) onSelect(fallback);
  }, [fallback, onSelect]);

  const moveTo = async (index: number): Promise<void> => {
    const row =
      rows[index - loadedFrom] ??
      (await api.call("listAttempts", { ...query, first: index, count: 1 })).rows[0];
    if (row) onSelect(row.id);
  };
  // Ascending, descending, then back to the file's order. A new order starts at its top.
  const sortBy = async (sort: SortKey): Promise<void> => {
    const next: ListQuery =
      query.sort !== sort
        ? { ...query, sort, descending: false }
        : { ...query, sort: query.descending ? "file" : sort, descending: !query.descending };
    const [row] = (await api.call("listAttempts", { ...next, first: 0, count: 1 })).rows;
    setQuery(next);
    if (row) onSelect(row.id);
  };

  return (
    <>
      <div class="list-tools">
        <input
          type="search"
          aria-label={`Filter ${noun}s`}
          placeholder={
            isEpisodes ? "Filter by task, agent, flag or error" : "Filter by id, source, phase or flag"
          }
          value={query.filter}
          onInput={({ currentTarget }) => setQuery({ ...query, filter: currentTarget.value })}
        />
        {query.filter !== "" && (
          <span class="muted number" role="status">
            {total} of {run.attemptCount}
          </span>
        )}
      </div>
      <div class={`sample-row list-head ${isEpisodes ? "episode-row" : ""}`}>
        {(isEpisodes ? EPISODE_COLUMNS : DUEL_COLUMNS).map(({ sort, label, title }) => {
          const order = query.sort === sort && !isIndexing && (query.descending ? "descending" : "ascending");
          const hint = isIndexing
            ? "Sorting is pending until indexing ends"
            : joinParts([`Sort by ${title}`, order && `now ${order}`], ", ");
          return (
            <button
              key={sort}
              type="button"
              disabled={isIndexing}
              title={hint}
              aria-label={`${label}: ${hint}`}
              onClick={() => void sortBy(sort)}
            >
              {label}
              {order && <Icon name={query.descending ? "arrow-small-down" : "arrow-small-up"} />}
            </button>
          );
        })}
      </div>
      {page.error !== null && <Notice tone="bad">{page.error}</Notice>}
      {page.value?.total === 0 && !isIndexing && (
        <Notice tone="plain">No {noun} holds every word of the filter.</Notice>
      )}
      <VirtualList
        label={isEpisodes ? "Episodes" : "Samples"}
        total={total}
        order={`${query.sort} ${query.descending}`}
        cursor={cursor}
        onCursor={(index) => void moveTo(index)}
        onScroll={setTop}
        renderRow={(index) => {
          const row = rows[index - loadedFrom];
          if (!row) return <div class="sample-row muted">…</div>;
          return isEpisodes ? (
            <EpisodeRow attempt={row} follows={rows[index - loadedFrom - 1]?.task === row.task} />
          ) : (
            <DuelRow attempt={row} isPending={isIndexing} />
          );
        }}
      />
    </>
  );
}
