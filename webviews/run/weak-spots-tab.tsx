import type { VNode } from "preact";
import { Notice } from "../common/controls";
import { Scroller } from "../common/scroller";
import { Unanswered } from "../common/states";
import { useQuery } from "../common/use-query";
import { WeakSpotsTable } from "../common/weak-spots";
import { api } from "./api";

interface WeakSpotsTabProps {
  revision: string;
  onFilter: (filter: string) => void;
}

export function WeakSpotsTab({ revision, onFilter }: WeakSpotsTabProps): VNode {
  const query = useQuery([revision], () => api.call("getWeakSpots", null));
  if (!query.value) return <Unanswered query={query} waiting="Reading the scores…" />;
  const [table] = query.value;
  return table ? (
    <Scroller label="Slices" class="weak-spots-tab">
      <WeakSpotsTable table={table} onFilter={onFilter} />
    </Scroller>
  ) : (
    <Notice tone="plain">This run has no scored rollout.</Notice>
  );
}
