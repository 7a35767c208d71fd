import type { VNode } from "preact";
import type { RunOverview } from "../../src/core/rollouts/overview";
import type { GroupCounts } from "../../src/core/viewer/step-api";
import type { ListRow } from "../../src/core/viewer/viewer-api";
import { parseQuery } from "../../src/core/query/query";
import { unknownTerms } from "../../src/core/query/unknown-terms";
import { capitalized, grouped, plural } from "../../src/lib/text";
import { IconButton, Link, Notice } from "../common/controls";
import { FilterBox, SEARCH_HINT } from "../common/filter-box";
import { ExportButton } from "../common/links";
import { SortHead } from "../common/paged-list";
import { QueryStatus } from "../common/states";
import type { Filter } from "../common/use-filter";
import { useQuery } from "../common/use-query";
import { VirtualList } from "../common/virtual-list";
import { api } from "./api";
import type { AttemptList } from "./use-attempt-list";
import { appearanceOf } from "./appearance";
import { describeScope } from "../../src/core/viewer/step-scope";
import type { ListColumns } from "./list-columns";
import { type RowLayout, SampleRow } from "./sample-row";
import type { Steps } from "./training/use-steps";

interface SampleListProps {
  filter: Filter;
  run: RunOverview;
  revision: string;
  list: AttemptList;
  steps: Steps;
  columns: ListColumns;
  onFilter: (term: string) => void;
  onSetApart: () => void;
}

export function SampleList({
  run,
  revision,
  filter,
  list,
  steps,
  columns,
  onFilter,
  onSetApart,
}: SampleListProps): VNode {
  const { page, rowAt, order, isEmpty } = list;
  const {
    total = 0,
    unmatched = [],
    isSearching = false,
    matches = 0,
    attempts = 0,
    groupCounts,
  } = page.value ?? {};
  const { scope, isGrouped } = steps;
  const { noun } = run.card;
  const appearance = appearanceOf(run).list;
  const isIndexing = run.indexing !== null;
  const { value: unanswerable } = useQuery([isEmpty, filter.query, revision], async () =>
    isEmpty
      ? unknownTerms(parseQuery(filter.query), await api.call("getVocabulary", null)).find(
          ({ kind }) => kind !== "hint",
        )
      : undefined,
  );
  const isUnmatched = ({ id, group }: ListRow): boolean =>
    group ? unmatched.length > 0 && !group.members.some(({ isMatch }) => isMatch) : unmatched.includes(id);
  const dots = Math.min(16, Math.max(1, ...(page.value?.rows ?? []).map(({ group }) => group?.size ?? 0)));
  const widths = [
    ...columns.shown.map(
      ({ label, isText }) =>
        `minmax(0, ${isText ? 96 : Math.min(96, Math.max(46, 12 + 7 * label.length))}px)`,
    ),
    ...(isGrouped ? [`${Math.max(76, 10 + dots * (dots > 8 ? 8 : 11))}px`] : []),
  ];
  const layout: RowLayout = {
    columns: columns.shown,
    style: { gridTemplateColumns: `minmax(60px, 1fr) ${widths.join(" ")}` },
    hasIdLabels: appearance.hasIdLabels,
    isPending: isIndexing && !scope,
    hasBothSplits: !scope && steps.split === "train",
    scoreRange: groupCounts?.scoreRange ?? [0, 1],
    onFilter,
  };
  const headings = [
    { sort: "label", label: appearance.heading, meaning: appearance.heading.toLowerCase() },
    ...columns.shown.map(({ field, label, meaning, isText }) =>
      isGrouped && field === "score"
        ? { sort: field, label: "Mean", meaning: "the group's mean reward", isFigure: true }
        : { sort: field, label, meaning, isFigure: !isText },
    ),
    ...(isGrouped
      ? [{ sort: "spread", label: "Rollouts", meaning: "the gap between the best and worst reward" }]
      : []),
  ];
  const none = `No ${noun} ${scope ? `of ${describeScope(scope)} ` : ""}${filter.query === "" ? "was found" : "matches"}.`;
  return (
    <>
      <div class="list-tools">
        <FilterBox
          label={`Filter ${noun}s`}
          getVocabulary={() => api.call("getVocabulary", null)}
          filter={filter}
          revision={revision}
        />
        {filter.query !== "" && !unanswerable && (
          <span class="muted number" role="status" aria-busy={isSearching || page.isStale}>
            {grouped(matches)} {isSearching ? "so far…" : `of ${grouped(attempts)}`}
          </span>
        )}
        {filter.query !== "" && !unanswerable && (
          <IconButton icon="lightbulb" label="What sets these apart?" onClick={onSetApart} />
        )}
        <IconButton icon="table" label="Choose columns…" onClick={() => void columns.pick()} />
        {run.card.steps && filter.query !== "" && (
          <IconButton
            icon="eye"
            label="Watch This Query…"
            onClick={() => void api.call("watchQuery", { query: filter.query })}
          />
        )}
        <ExportButton
          filter={filter}
          onExport={(text) => void api.call("exportRollouts", { filter: text })}
        />
      </div>
      {run.card.steps && (
        <div class="list-counts">
          {[true, false].map((grouping) => (
            <button
              key={String(grouping)}
              type="button"
              class="toggle"
              aria-pressed={grouping === isGrouped}
              onClick={() => steps.setGrouped(grouping)}
            >
              {grouping ? "Groups" : `${capitalized(noun)}s`}
            </button>
          ))}
          <span class="group-counts muted number">
            {groupCounts
              ? describeGroups(groupCounts, filter.query === "" ? null : total)
              : page.value && plural(attempts, noun)}
            {isIndexing && !scope && " so far"}
          </span>
        </div>
      )}
      <SortHead
        class="sample-row"
        style={layout.style}
        columns={headings}
        order={order}
        usual={list.defaultSort}
        onOrder={list.sortBy}
        disabledReason={isIndexing ? "Sorting is available when indexing finishes" : undefined}
      />
      <QueryStatus query={page} waiting={`Listing the ${noun}s…`} />
      {isEmpty && (
        <Notice tone="plain">
          {unanswerable?.message ??
            (scope ? (
              <>
                {none} <Link onClick={() => steps.choose("all")}>Look in all steps</Link>
              </>
            ) : (
              `${none} ${SEARCH_HINT}`
            ))}
        </Notice>
      )}
      <VirtualList
        label={isGrouped ? "Groups" : `${capitalized(noun)}s`}
        total={total}
        order={JSON.stringify([order, filter.query, scope, isGrouped])}
        cursor={list.cursor}
        cursorKey={list.cursorKey}
        rowKey={(index) => rowAt(index)?.group?.name ?? rowAt(index)?.id}
        onCursor={list.moveTo}
        onScroll={list.onScroll}
        renderRow={(index) => {
          const row = rowAt(index);
          if (!row) return <div class="sample-row muted">…</div>;
          return (
            <div class={isUnmatched(row) ? "unmatched" : undefined}>
              <SampleRow row={row} follows={rowAt(index - 1)?.task === row.task} layout={layout} />
            </div>
          );
        }}
      />
      {(isGrouped ? page.value?.rows.some(isUnmatched) : unmatched.length > 0) && (
        <p class="list-foot muted">
          {capitalized(noun)}s in italics do not match the filter. They stay listed until it changes.
        </p>
      )}
    </>
  );
}

/** `listed` is null without a filter. */
function describeGroups({ groups, withNoVariance }: GroupCounts, listed: number | null): string {
  const count =
    listed === null ? plural(groups, "group") : `${grouped(listed)} of ${plural(groups, "group")}`;
  return withNoVariance > 0 ? `${count}, ${grouped(withNoVariance)} with no variance` : count;
}
