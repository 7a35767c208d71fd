import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { decisionWord, WHY_WORDS } from "../../src/core/seta/model";
import type { Rule } from "../../src/core/seta/rule";
import type { ListedTask, TaskQuery, TaskSetOverview } from "../../src/core/seta/views";
import { grouped, oneLine } from "../../src/lib/text";
import { Icon, Notice } from "../common/controls";
import { Choice, Search } from "../common/fields";
import { useSavedState } from "../common/host";
import { Split } from "../common/split";
import { useQuery } from "../common/use-query";
import { VirtualList } from "../common/virtual-list";
import { api } from "./api";
import { TaskPane } from "./task-pane";

interface TaskTableProps {
  set: TaskSetOverview;
  revision: number;
  rule: Rule | null;
  isNarrow: boolean;
}

type View = Omit<TaskQuery, "rule">;

const PAGE = 100;
const FILTERS: [View["show"], string][] = [
  ["all", "All tasks"],
  ["kept", "Kept"],
  ["dropped", "Dropped"],
  ["unrecorded", "Never tried"],
  ["changed", "Changed by the rule"],
];

export function TaskTable({ set, revision, rule, isNarrow }: TaskTableProps): VNode {
  const [view, setView] = useSavedState<View>("view", {
    search: "",
    show: "all",
    sort: "file",
    descending: false,
  });
  const [selected, setSelected] = useSavedState<string | null>("selected", null);
  const [top, setTop] = useState(0);
  // The page in sight and those on either side, so that ordinary scrolling never outruns the data.
  const first = Math.max(0, (Math.floor(top / PAGE) - 1) * PAGE);
  const query = { ...view, rule, selected };
  const page = useQuery([query, first, revision], async () => ({
    first,
    ...(await api.call("listTasks", { ...query, first, count: 3 * PAGE })),
  }));
  const { rows = [], total = 0, first: loadedFrom = 0, cursor: answered = -1 } = page.value ?? {};
  // Keys can come faster than answers.
  const inSight = rows.findIndex(({ path }) => path === selected);
  const cursor = inSight < 0 ? answered : loadedFrom + inSight;
  const fallback = cursor < 0 && !page.isStale ? rows[0]?.path : undefined;
  useEffect(() => {
    if (fallback !== undefined) setSelected(fallback);
  });

  const taskAt = async (index: number, order: View = view): Promise<string | null> =>
    (await api.call("listTasks", { ...query, ...order, first: index, count: 1 })).rows[0]?.path ?? null;
  // Ascending, descending, then back to the file's order. A new order starts at its top.
  const sortBy = async (sort: View["sort"]): Promise<void> => {
    const next = {
      ...view,
      sort: view.sort === sort && view.descending ? ("file" as const) : sort,
      descending: view.sort === sort && !view.descending,
    };
    setSelected(await taskAt(0, next));
    setView(next);
  };
  const hasDecisions = set.kept !== null;
  const columns: { sort: View["sort"]; label: string }[] = [
    { sort: "path", label: "Task" },
    ...set.models.map(({ prefix }, sort) => ({ sort, label: oneLine(prefix) })),
    ...(hasDecisions ? [{ sort: "kept" as const, label: "Decision" }] : []),
  ];
  const layout = {
    gridTemplateColumns: `minmax(120px, 1fr) ${"92px ".repeat(set.models.length)}${hasDecisions ? "minmax(130px, 1fr)" : ""}`,
  };
  const openInstruction = (): void =>
    void (selected !== null && api.call("openFile", { task: selected, name: "instruction.md" }));
  return (
    <Split label="Size of the table" direction={isNarrow ? "column" : "row"} initial={isNarrow ? 55 : 68}>
      <>
        <div class="tools">
          <Search
            label="Search tasks"
            value={view.search}
            onChange={(search) => setView({ ...view, search })}
          />
          {hasDecisions && (
            <Choice
              label="Which tasks to list"
              value={view.show}
              options={FILTERS}
              onChange={(show) => setView({ ...view, show })}
            />
          )}
          <span class="muted number" role="status">
            {page.value && `${grouped(total)} of ${grouped(set.tasks)}`}
          </span>
        </div>
        <div
          class="task-table"
          onDblClick={({ target }) => (target as Element).closest(".virtual-row") && openInstruction()}
          onKeyDown={({ key, target }) =>
            key === "Enter" && (target as Element).matches(".virtual-list") && openInstruction()
          }
        >
          <div class="task-row task-head" style={layout}>
            {columns.map(({ sort, label }) => (
              <button
                key={sort}
                type="button"
                class={typeof sort === "number" ? "rate" : ""}
                title={`Sort by ${typeof sort === "number" ? `the pass rate of ${label}` : label.toLowerCase()}`}
                onClick={() => void sortBy(sort)}
              >
                {label}
                {view.sort === sort && (
                  <Icon name={view.descending ? "arrow-small-down" : "arrow-small-up"} />
                )}
              </button>
            ))}
          </div>
          {page.error !== null && <Notice tone="bad">{page.error}</Notice>}
          {page.value?.total === 0 && <Notice tone="plain">No task matches.</Notice>}
          <VirtualList
            label="Tasks"
            total={total}
            order={`${view.sort} ${view.descending}`}
            cursor={cursor}
            onCursor={(index) => {
              const row = rows[index - loadedFrom];
              if (row) setSelected(row.path);
              else void taskAt(index).then(setSelected);
            }}
            onScroll={setTop}
            renderRow={(index) => {
              const row = rows[index - loadedFrom];
              return (
                <div class="task-row" style={layout}>
                  {row ? <Cells task={row} set={set} /> : "…"}
                </div>
              );
            }}
          />
        </div>
      </>
      {selected !== null && total > 0 && <TaskPane set={set} task={selected} revision={revision} />}
    </Split>
  );
}

function Cells({
  task: { path, rates, counts, kept, why, isChanged },
  set,
}: {
  task: ListedTask;
  set: TaskSetOverview;
}): VNode {
  const decision = decisionWord({ kept, why });
  return (
    <>
      <span class="task-name" title={oneLine(path)}>
        <bdi>{oneLine(path)}</bdi>
      </span>
      {set.models.map(({ model }, at) => {
        const [rate = null, own] = [rates[at], counts[model]];
        return rate === null || !own ? (
          <span key={model} class="rate muted" title="No graded attempt">
            –
          </span>
        ) : (
          <span
            key={model}
            class="rate number"
            title={`${own.successes} of ${own.graded} graded attempts succeeded; ${own.missing} missing`}
          >
            <span class="muted">
              {own.successes}/{own.graded}
            </span>{" "}
            <span class="share">{Math.round(100 * rate)}%</span>
          </span>
        );
      })}
      {set.kept !== null && (
        <span class="decision" title={WHY_WORDS[why]}>
          <span class={kept ? "good" : "muted"}>
            <Icon name={kept ? "check" : why === "unrecorded" ? "question" : "close"} />
          </span>{" "}
          {isChanged ? <strong>now {decision}</strong> : decision} <span class="muted">{WHY_WORDS[why]}</span>
        </span>
      )}
    </>
  );
}
