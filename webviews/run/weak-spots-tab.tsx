import type { VNode } from "preact";
import { Notice } from "../common/controls";
import { useQuery } from "../common/use-query";
import { WeakSpotsTable } from "../common/weak-spots";
import { api } from "./api";

interface WeakSpotsTabProps {
  revision: string;
  onFilter: (filter: string) => void;
}

export function WeakSpotsTab({ revision, onFilter }: WeakSpotsTabProps): VNode {
  const { value, error } = useQuery([revision], () => api.call("getWeakSpots", null));
  if (error !== null) return <Notice tone="bad">{error}</Notice>;
  if (!value) return <Notice tone="plain">Reading the scores…</Notice>;
  const [table] = value;
  return table ? (
    <div class="scroll weak-spots-tab">
      <WeakSpotsTable table={table} onFilter={onFilter} />
    </div>
  ) : (
    <Notice tone="plain">This run has no scored rollout.</Notice>
  );
}
