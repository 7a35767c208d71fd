import { Fragment, type VNode } from "preact";
import { capitalized, oneLine, plural } from "../../src/lib/text";
import { Notice } from "../common/controls";
import { Choice } from "../common/fields";
import { useSavedState } from "../common/host";
import { Scroller } from "../common/scroller";
import { QueryStatus } from "../common/states";
import { useQuery } from "../common/use-query";
import { SliceChoice, WeakSpotsTable } from "../common/weak-spots";
import { hasDuel } from "./albedo/has-duel";
import { api, type TabProps } from "./api";
import { byName } from "../../src/lib/order";

export function WeakSpotsTab({
  revision,
  runs,
  onFilter,
}: TabProps & { onFilter: (filter: string) => void }): VNode {
  const subjects = new Map(
    runs
      .flatMap((run) => run.subjects)
      .sort((one, other) => byName(one.side, other.side))
      .map((one) => [`${capitalized(one.side)}: ${one.name}`, one]),
  );
  const [saved, setSaved] = useSavedState("subject", "");
  const subject = subjects.get(saved) ?? null;
  const [by, setBy] = useSavedState<string | null>("sliceBy", null);
  const asked = JSON.stringify([subject, by]);
  const query = useQuery([revision, asked], async () => ({
    asked,
    ...(await api.call("getWeakSpots", { subject, by })),
  }));
  // Another subject's tables must not be shown as this one's.
  const value = query.value?.asked === asked ? query.value.tables : undefined;
  return (
    <>
      <div class="tools">
        {subjects.size > 0 && (
          <Choice
            label="Model to analyse"
            value={subject ? saved : ""}
            options={[
              ["", "All challengers and policies"],
              ...[...subjects.keys()].map((name): [string, string] => [name, oneLine(name, 80)]),
            ]}
            onChange={setSaved}
          />
        )}
        <SliceChoice fields={query.value?.fields ?? []} by={by} onChange={setBy} />
        <span class="muted">
          Scores from different{" "}
          {hasDuel(runs) ? "environments, splits or scoring eras" : "environments or splits"} are never
          pooled.
        </span>
      </div>
      <Scroller label="Slices" subject={asked} class="analysis-body" isBusy={query.isStale}>
        <QueryStatus query={{ ...query, value }} waiting="Reading the scores…" />
        {value?.length === 0 && <Notice tone="plain">These runs have no scored rollouts.</Notice>}
        {value?.map((table, at) => (
          <Fragment key={at}>
            <h2>
              {oneLine(table.title)}, {plural(table.runs, "run")}
            </h2>
            <WeakSpotsTable table={table} onFilter={onFilter} onSlice={setBy} listedQuestions={5} />
          </Fragment>
        ))}
      </Scroller>
    </>
  );
}
