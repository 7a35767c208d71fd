import { Fragment, type VNode } from "preact";
import { oneLine } from "../../src/lib/text";
import { Notice } from "../common/controls";
import { Scroller } from "../common/scroller";
import { QueryStatus } from "../common/states";
import { useQuery } from "../common/use-query";
import { SliceChoice, WeakSpotsTable } from "../common/weak-spots";
import { api } from "./api";
import { useSavedState } from "../common/host";

interface WeakSpotsTabProps {
  revision: string;
  onFilter: (filter: string) => void;
}

export function WeakSpotsTab({ revision, onFilter }: WeakSpotsTabProps): VNode {
  const [by, setBy] = useSavedState<string | null>("sliceBy", null);
  const query = useQuery([revision, by], () => api.call("getWeakSpots", { by }));
  if (!query.value) return <QueryStatus query={query} waiting="Reading the scores…" />;
  const { tables, fields } = query.value;
  return tables.length > 0 ? (
    <Scroller label="Slices" class="weak-spots-tab" isBusy={query.isStale}>
      <div class="slice-choice">
        <SliceChoice fields={fields} by={by} onChange={setBy} />
      </div>
      {tables.map((table) => (
        <Fragment key={table.title}>
          {tables.length > 1 && <h2>{oneLine(table.title)}</h2>}
          <WeakSpotsTable table={table} onFilter={onFilter} onSlice={setBy} />
        </Fragment>
      ))}
    </Scroller>
  ) : (
    <Notice tone="plain">This run has no scored rollouts.</Notice>
  );
}
