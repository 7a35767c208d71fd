import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { joinParts, oneLine, plural } from "../../src/lib/text";
import { Link, Notice } from "../common/controls";
import { FilterBox, SEARCH_HINT } from "../common/filter-box";
import { useSavedState } from "../common/host";
import { ExportButton, FIRST_ROWS, ShowMore } from "../common/links";
import { Scroller } from "../common/scroller";
import { QueryStatus } from "../common/states";
import type { Filter } from "../common/use-filter";
import { useQuery } from "../common/use-query";
import { hasDuel } from "./albedo/has-duel";
import { api, type TabProps } from "./api";

const EXAMPLES = ['score<0.5 said:"I cannot"', "said:/sorry|apolog/", "reply.length>2000"];
const DUEL_EXAMPLES = ['delta<0 command:"sed -i"', "flag:looped side:king", "judge:/never (ran|tested)/"];

export function SearchTab({ revision, runs, filter: box }: TabProps & { filter: Filter }): VNode {
  const filter = box.query;
  const examples = hasDuel(runs) ? DUEL_EXAMPLES : EXAMPLES;
  const [count, setCount] = useSavedState("listedMatches", FIRST_ROWS);
  const query = useQuery(
    [revision, filter, count],
    async () => ({ ...(await api.call("search", { filter, count })), filter }),
    // The worker delays each reply briefly while searching, so this is not a busy loop.
    (page) => (page.isSearching ? 0 : null),
  );
  const { value, isStale } = query;
  const { total = 0, isSearching = false } = value ?? {};
  const isAnswered =
    filter !== "" && value !== undefined && (total > 0 || !value.caveats.some(({ kind }) => kind !== "hint"));
  // While the same query reruns, as after a pull, the earlier rows stay, which preserves the scroll position.
  const finished = useRef(value);
  if (value && !isSearching) finished.current = value;
  const { rows = [] } = (finished.current?.filter === value?.filter ? finished.current : value) ?? {};
  return (
    <>
      <div class="tools">
        <FilterBox
          takesFocus
          label="Search all runs"
          filter={box}
          revision={revision}
          getVocabulary={() => api.call("getVocabulary", null)}
        />
        <span class="muted number" role="status" aria-busy={isSearching || isStale}>
          {isAnswered && `${plural(total, "match", "matches")} ${isSearching ? "so far " : ""}across `}
          {plural(runs.length, "run")}
        </span>
        {isSearching && <Link onClick={() => box.setText("")}>Cancel</Link>}
        <ExportButton filter={box} onExport={(text) => void api.call("exportRollouts", { filter: text })} />
      </div>
      <Scroller label="Results" subject={filter} class="analysis-body" isBusy={isStale}>
        <QueryStatus query={query} waiting="Searching…" />
        {value?.caveats.map(({ message }) => (
          <Notice key={message} tone="plain">
            {message}
          </Notice>
        ))}
        {filter === "" && (
          <Notice tone="plain">
            Try <code>{examples[0]}</code>, <code>{examples[1]}</code> or <code>{examples[2]}</code>.
          </Notice>
        )}
        {isAnswered && total === 0 && !isSearching && !isStale && (
          <Notice tone="plain">Nothing matches. {SEARCH_HINT}</Notice>
        )}
        <table class="matches" aria-label="Matches">
          <tbody>
            {rows.map(({ path, run, attempt, label, rollouts, snippet, marked }) => (
              <tr key={`${path} ${attempt}`}>
                <td class="muted" title={path}>
                  {oneLine(run, 80)}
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
                  <Snippet text={snippet} marked={marked} />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
        <ShowMore shown={rows.length} total={total} onShow={setCount} />
      </Scroller>
    </>
  );
}

function Snippet({ text, marked: [start, end] }: { text: string; marked: [number, number] }): VNode {
  return (
    <div>
      <span class="snippet-lead">
        <span dir="ltr">{text.slice(0, start)}</span>
      </span>
      {start < end && <mark>{text.slice(start, end)}</mark>}
      <span class="snippet-tail">{text.slice(end)}</span>
    </div>
  );
}
