import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { difference, type ListQuery, type SortKey } from "../../src/core/rollouts/attempt-list";
import type { AttemptSummary } from "../../src/core/rollouts/model";
import type { RunOverview } from "../../src/core/rollouts/run";
import { joinParts, signed } from "../../src/lib/text";
import { Icon, Notice } from "../common/controls";
import { useSavedState } from "../common/host";
import { useQuery } from "../common/use-query";
import { VirtualList } from "../common/virtual-list";
import { api } from "./api";
import { flagTone, signTone } from "./tones";

interface SampleListProps {
  run: RunOverview;
  revision: string;
  selected: string | null;
  onSelect: (attempt: string) => void;
}

const PAGE = 100;

const COLUMNS: { sort: SortKey; label: string; title: string }[] = [
  { sort: "label", label: "Sample", title: "sample" },
  { sort: "first", label: "Chal", title: "the challenger's score" },
  { sort: "second", label: "King", title: "the king's score" },
  { sort: "difference", label: "Δ", title: "the challenger's score minus the king's" },
];

export function SampleList({ run, revision, selected, onSelect }: SampleListProps): VNode {
  const [query, setQuery] = useSavedState<ListQuery>("list", { filter: "", sort: "file", descending: false });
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
          aria-label="Filter samples"
          placeholder="Filter by id, source, phase or flag"
          value={query.filter}
          onInput={({ currentTarget }) => setQuery({ ...query, filter: currentTarget.value })}
        />
        {query.filter !== "" && (
          <span class="muted number" role="status">
            {total} of {run.attemptCount}
          </span>
        )}
      </div>
      <div class="sample-row list-head">
        {COLUMNS.map(({ sort, label, title }) => {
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
        <Notice tone="plain">No sample holds every word of the filter.</Notice>
      )}
      <VirtualList
        label="Samples"
        total={total}
        cursor={cursor}
        onCursor={(index) => void moveTo(index)}
        onScroll={setTop}
        renderRow={(index) => {
          const row = rows[index - loadedFrom];
          return row ? (
            <SampleRow attempt={row} isPending={isIndexing} />
          ) : (
            <div class="sample-row muted">…</div>
          );
        }}
      />
    </>
  );
}

function SampleRow({ attempt, isPending }: { attempt: AttemptSummary; isPending: boolean }): VNode {
  const { id, label, repeat, rollouts, flags } = attempt;
  const gap = difference(attempt);
  const marks = [
    ...rollouts.flatMap(({ side, flags: own }) =>
      own.map(({ name }) => ({ name, text: `${side} ${name}`, isOwn: side === rollouts[0]?.side })),
    ),
    ...flags.map(({ name }) => ({ name, text: name, isOwn: true })),
  ].filter(({ name }) => flagTone(name) !== "plain");
  const missing = isPending ? (
    <span title="Pending until indexing ends">…</span>
  ) : (
    <span title="Not scored">–</span>
  );
  return (
    <div class="sample-row" title={joinParts([id, ...marks.map(({ text }) => text)], "\n")}>
      <span class="sample-name">
        <span class="sample-label">{label}</span>
        <span class="muted">{repeat}</span>
        {marks[0] && (
          <span class={`sample-mark ${marks[0].isOwn ? flagTone(marks[0].name) : "muted"}`}>
            {marks[0].isOwn ? marks[0].name : marks[0].text}
          </span>
        )}
      </span>
      {rollouts.map(({ id: side, score }) => (
        <span key={side} class="number">
          {score?.toFixed(2) ?? missing}
        </span>
      ))}
      <span class={`number ${signTone(gap)}`}>{gap === null ? missing : signed(gap, 2)}</span>
    </div>
  );
}
