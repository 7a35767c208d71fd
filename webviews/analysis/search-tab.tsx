import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { grouped, joinParts, oneLine, plural } from "../../src/lib/text";
import { IconButton, Link, Notice } from "../common/controls";
import { FilterBox } from "../common/filter-box";
import { useQuery } from "../common/use-query";
import { api } from "./api";
import type { TabProps } from "./tab";

const PAGE = 200;

export function SearchTab({
  revision,
  runs,
  filter,
  onFilter,
}: TabProps & { filter: string; onFilter: (filter: string) => void }): VNode {
  const [count, setCount] = useState(PAGE);
  const [polls, setPolls] = useState(0);
  const [cancels, setCancels] = useState(0);
  const { value, error, isStale } = useQuery([revision, filter, count, polls], () =>
    api.call("search", { filter, count }),
  );
  const { rows = [], total = 0, isSearching = false } = value ?? {};
  // The worker holds each answer back for a moment while it searches, so this does not spin.
  useEffect(() => {
    if (isSearching && !isStale) setPolls((last) => last + 1);
  }, [isSearching, isStale]);
  const cancel = (): void => {
    onFilter("");
    setCancels(cancels + 1);
  };
  return (
    <>
      <div class="analysis-tools">
        <FilterBox
          key={cancels}
          label="Search all runs"
          filter={filter}
          onFilter={onFilter}
          getVocabulary={() => api.call("getVocabulary", null)}
        />
        <span class="muted number" role="status" aria-busy={isSearching || isStale}>
          {filter !== "" && `${plural(total, "match", "matches")} ${isSearching ? "so far " : ""}in `}
          {plural(runs.length, "run")}
        </span>
        {isSearching && <Link onClick={cancel}>Cancel</Link>}
        <IconButton
          icon="export"
          label={filter === "" ? "Export all rollouts…" : "Export the rollouts that match…"}
          onClick={() => void api.call("exportRollouts", { filter })}
        />
      </div>
      <div class="scroll analysis-body">
        {error !== null && <Notice tone="bad">{error}</Notice>}
        {value?.caveats.map((caveat) => (
          <Notice key={caveat} tone="plain">
            {caveat}
          </Notice>
        ))}
        {filter === "" && (
          <Notice tone="plain">
            Try <code>delta&lt;0 command:"sed -i"</code>, <code>flag:looped side:king</code> or{" "}
            <code>judge:/never (ran|tested)/</code>.
          </Notice>
        )}
        <table class="matches">
          <tbody>
            {rows.map(({ path, run, attempt, label, rollouts, snippet }) => (
              <tr key={`${path} ${attempt}`}>
                <td class="muted" title={path}>
                  {oneLine(run, 40)}
                </td>
                <td>
                  <Link
                    title={attempt}
                    onClick={() => void api.call("show", { targets: [{ path, attempt, filter }] })}
                  >
                    {oneLine(label, 50)}
                  </Link>
                </td>
                <td>
                  {[
                    ...new Set(
                      rollouts.map(({ side, score }) =>
                        joinParts([oneLine(side, 20), score?.toFixed(2)], " "),
                      ),
                    ),
                  ].join(", ")}
                </td>
                <td class="snippet" title={snippet}>
                  {snippet}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
        {total > rows.length && (
          <Link onClick={() => setCount(count + 5 * PAGE)}>
            Show more ({grouped(total - rows.length)} left)
          </Link>
        )}
      </div>
    </>
  );
}
