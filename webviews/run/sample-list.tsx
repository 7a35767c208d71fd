import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { ListQuery, SortKey } from "../../src/core/rollouts/attempt-list";
import type { RunOverview } from "../../src/core/rollouts/run";
import { joinParts } from "../../src/lib/text";
import { Icon, IconButton, Notice } from "../common/controls";
import { FilterBox } from "../common/filter-box";
import { useSavedState } from "../common/host";
import { useQuery } from "../common/use-query";
import { VirtualList } from "../common/virtual-list";
import { api } from "./api";
import { DuelRow, EpisodeRow } from "./sample-row";

export interface SampleListProps {
  filter: string;
  onFilter: (filter: string) => void;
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

export function SampleList({ run, revision, selected, onSelect, filter, onFilter }: SampleListProps): VNode {
  const isEpisodes = run.card.episodes !== undefined;
  // Episodes are written as they finish, so it takes a sort to bring those of one task together.
  const [order, setOrder] = useSavedState<Omit<ListQuery, "filter">>("list", {
    sort: isEpisodes ? "label" : "file",
    descending: false,
  });
  const query = { ...order, filter };
  const [polls, setPolls] = useState(0);
  const noun = isEpisodes ? "episode" : "sample";
  const [top, setTop] = useState(0);
  const isIndexing = run.indexing !== null;

  // The page in sight and those on either side, so that ordinary scrolling never outruns the data.
  const first = Math.max(0, (Math.floor(top / PAGE) - 1) * PAGE);
  const page = useQuery([query, first, revision, run.attemptCount, polls], async () => ({
    first,
    ...(await api.call("listAttempts", { ...query, first, count: 3 * PAGE })),
  }));
  const { rows = [], total = 0, first: loadedFrom = 0, isSearching = false } = page.value ?? {};
  // The worker holds each answer back for a moment while it searches, so this does not spin.
  useEffect(() => {
    if (isSearching && !page.isStale) setPolls((count) => count + 1);
  }, [isSearching, page.isStale]);
  const inPage = rows.findIndex(({ id }) => id === selected);
  const found = useQuery([query, selected, revision, run.attemptCount, polls], async () =>
    selected === null ? -1 : api.call("findAttempt", { ...query, attempt: selected }),
  );
  const cursor = inPage >= 0 ? loadedFrom + inPage : (found.value ?? -1);

  // A selection that the filter hides gives way to the first row. One that indexing has yet to reach does not.
  const isLost = selected === null || (!isIndexing && !isSearching && !found.isStale && found.value === -1);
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
    setOrder({ sort: next.sort, descending: next.descending });
    if (row) onSelect(row.id);
  };

  return (
    <>
      <div class="list-tools">
        <FilterBox
          label={`Filter ${noun}s`}
          getVocabulary={() => api.call("getVocabulary", null)}
          filter={filter}
          onFilter={onFilter}
        />
        {filter !== "" && (
          <span class="muted number" role="status" aria-busy={isSearching}>
            {total} {isSearching ? "so far…" : `of ${run.attemptCount}`}
          </span>
        )}
        <IconButton
          icon="export"
          label={filter === "" ? "Export all rollouts…" : "Export the rollouts that match…"}
          onClick={() => void api.call("exportRollouts", { filter })}
        />
      </div>
      <div class={`sample-row list-head ${isEpisodes ? "episode-row" : ""}`}>
        {(isEpisodes ? EPISODE_COLUMNS : DUEL_COLUMNS).map(({ sort, label, title }) => {
          const direction =
            query.sort === sort && !isIndexing && (query.descending ? "descending" : "ascending");
          const hint = isIndexing
            ? "Sorting is pending until indexing ends"
            : joinParts([`Sort by ${title}`, direction && `now ${direction}`], ", ");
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
              {direction && <Icon name={query.descending ? "arrow-small-down" : "arrow-small-up"} />}
            </button>
          );
        })}
      </div>
      {page.error !== null && <Notice tone="bad">{page.error}</Notice>}
      {page.value?.total === 0 && !isIndexing && !isSearching && (
        <Notice tone="plain">
          No {noun} matches. Words are sought in the text; for an id or a name, write task: before it.
        </Notice>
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
