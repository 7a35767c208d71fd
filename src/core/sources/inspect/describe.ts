import { grouped, joinParts, plural } from "../../../lib/text";
import { finding, placeAt } from "../../findings/finding";
import { rowsWhere } from "../../rollouts/columns";
import { type Report, sections, table as tableBlock } from "../../rollouts/report";
import type { RolloutTable } from "../../rollouts/table";
import type { EvalDescription } from "../evals/source";
import { readHeader, retryOf, shortNameOf } from "./find";
import { type Header, mainScoreOf, resultsOf, valueBehind } from "./header";
import { headlinesOf, missingFrom } from "./headlines";
import type { LogSettings } from "./rows";
import { partName } from "./scores";

const ENDINGS = new Map([
  ["started", "it is still running, or was killed"],
  ["cancelled", "it was cancelled"],
  ["error", "it stopped with an error"],
]);

export async function describeLog(file: string): Promise<EvalDescription> {
  const read = await readHeader(file);
  const place = placeAt(file);
  const withSettings = (settings: LogSettings): EvalDescription => ({
    adjust: () => ({ settings }),
    finish: withLastOfEach,
    unsearched: "Inspect's events were not searched, so calls made by graders and sub-agents can be missed.",
  });
  if ("problem" in read)
    return {
      ...withSettings({ benchmark: null, model: null, main: { scorer: null, key: null } }),
      gap: "its header could not be read, so it may not have finished",
      findings: [finding("bad-file", place, read.problem)],
    };
  const { header } = read;
  const { eval: spec, status } = header;
  const main = mainScoreOf(header);
  const retry = status === "success" ? undefined : await retryOf(file);
  return {
    ...withSettings({ benchmark: spec.task, model: spec.model, main }),
    // In older logs, a task keeps its id when retried, and all tasks of one command share a run id.
    id: spec.eval_id ?? (joinParts([spec.task_id, spec.run_id], "-") || null),
    name: shortNameOf(file),
    benchmark: spec.task,
    model: spec.model,
    time: spec.created,
    facts: {
      Status: status,
      Dataset: spec.dataset?.name,
      "Task version": spec.task_version,
      Solver: header.plan?.steps.map(({ solver }) => solver).join(", "),
      Score: main.scorer && partName({ scorer: main.scorer, key: main.key }),
      Epochs: spec.config?.epochs,
      "Epochs reducer": spec.config?.epochs_reducer?.join(", "),
      "Inspect version": spec.packages?.inspect_ai,
    },
    gap: gapOf(header, retry, null),
    gapIn: (table) => gapOf(header, retry, table.size) ?? missingFrom(header, table),
    reports: reportsOf(header),
    headlines: (table) => headlinesOf(header, table, place),
  };
}

function gapOf(
  { status, eval: spec, results }: Header,
  retry: string | undefined,
  present: number | null,
): string | null {
  if (status === "success")
    return spec.config?.log_samples === false ? "it was run with --no-log-samples" : null;
  const planned =
    results?.total_samples ?? (spec.dataset?.sample_ids?.length ?? 0) * (spec.config?.epochs ?? 1);
  return joinParts(
    [
      ENDINGS.get(status) ?? `its status is ${status}`,
      planned > 0 &&
        (present === planned
          ? " (every planned rollout is here, but some may have been cut off)"
          : ` (${plural(planned, "rollout")} planned)`),
      retry && `, and was retried as ${retry}`,
    ],
    "",
  );
}

function reportsOf(header: Header): Report[] {
  const { error } = header;
  const metrics = resultsOf(header).flatMap((result) =>
    Object.entries(result.metrics).map(([name, { value }]) => [
      partName(valueBehind(result)),
      result.reducer ?? "",
      name,
      value === null ? "–" : Number.isInteger(value) ? grouped(value) : value.toPrecision(4),
    ]),
  );
  return sections({
    Error: error
      ? [{ kind: "text", label: "", text: joinParts([error.message, error.traceback], "\n\n") }]
      : [],
    "Stored metrics": tableBlock(["Scorer", "Reducer", "Metric", "Value"], metrics),
  });
}

/** A rerun sample is logged again, so keep only the last entry of each. */
function withLastOfEach(table: RolloutTable): RolloutTable {
  if (!table.hasWords("id")) return table;
  const { codes, values } = table.storedWords("id");
  const last = new Uint32Array(values.length);
  for (const [row, code] of codes.entries()) last[code] = row;
  const rows = rowsWhere(table.size, (row) => last[codes[row] as number] === row);
  return rows.length === table.size ? table : table.select(rows);
}
