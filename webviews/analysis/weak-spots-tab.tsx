import { Fragment, type VNode } from "preact";
import { oneLine, plural } from "../../src/lib/text";
import { Notice } from "../common/controls";
import { Choice } from "../common/fields";
import { useSavedState } from "../common/host";
import { useQuery } from "../common/use-query";
import { WeakSpotsTable } from "../common/weak-spots";
import { api } from "./api";
import type { TabProps } from "./tab";

export function WeakSpotsTab({
  revision,
  runs,
  onFilter,
}: TabProps & { onFilter: (filter: string) => void }): VNode {
  const kings = [...new Set(runs.flatMap(({ king }) => king ?? []))];
  const [saved, setKing] = useSavedState("king", "");
  const king = kings.includes(saved) ? saved : null;
  const { value, error, isStale } = useQuery([revision, king], () => api.call("getWeakSpots", { king }));
  return (
    <>
      <div class="analysis-tools">
        <Choice
          label="Whose weak spots"
          value={king ?? ""}
          options={[
            ["", "Challengers and policies"],
            ...kings.map((name): [string, string] => [name, `King: ${oneLine(name, 80)}`]),
          ]}
          onChange={setKing}
        />
        <span class="muted">Scores of different eras, environments or policies are never pooled.</span>
      </div>
      <div class="scroll analysis-body" aria-busy={isStale}>
        {error !== null && <Notice tone="bad">{error}</Notice>}
        {isStale && <Notice tone="plain">Reading the scores…</Notice>}
        {value?.length === 0 && <Notice tone="plain">These runs have no scored rollout.</Notice>}
        {value?.map((table, at) => (
          <Fragment key={at}>
            <h2>
              {oneLine(table.title)}, {plural(table.runs, "run")}
            </h2>
            <WeakSpotsTable table={table} onFilter={onFilter} listedQuestions={5} />
          </Fragment>
        ))}
      </div>
    </>
  );
}
