import type { Flag } from "../../rollouts/model";
import { type Cell, flagsCell, type Row } from "../../rollouts/row";
import type { RolloutTable } from "../../rollouts/table";
import { shortened } from "../hashes";
import { addFields, isSecretColumn } from "../open-fields";
import { uniqueIds } from "../unique-ids";
import { type EvalSample, ROLLOUT_ID } from "./sample";
import { taskNamer } from "./task-names";

/** An eval's samples as rows of the table. */

const LABEL_LENGTH = 80;
const DETAIL_LENGTH = 300;
/** Matches both `TimeoutError: message` and Python's repr, `TimeoutError('message')`. */
const ERROR_TYPE = /^[A-Za-z_][\w.]{0,79}(?=\(|: |$)/;

export function toRow(sample: EvalSample, item: number | undefined): Row {
  const { task, benchmark, failure, limit, tokens } = sample;
  const flags: Flag[] = [...(sample.flags ?? [])];
  if (failure) flags.push({ name: "failed", detail: shortened(failure, DETAIL_LENGTH) });
  if (limit) flags.push({ name: "truncated", detail: limit });
  const fields: Record<string, Cell> = {};
  addFields(
    fields,
    Object.fromEntries(
      Object.entries(sample.fields ?? {}).filter(([name, value]) => !isSecretColumn(name, value)),
    ),
  );
  if (failure) fields.error ??= ERROR_TYPE.exec(failure)?.[0] ?? "other";
  return {
    id: sample.id,
    item,
    fingerprints: sample.fingerprint,
    task,
    taskVersion: sample.version ?? undefined,
    label: shortened(sample.label ?? "", LABEL_LENGTH) || task,
    repeat: sample.repeat,
    hasAttemptFailed: Boolean(failure),
    tokens,
    rollout: ROLLOUT_ID,
    side: ROLLOUT_ID,
    role: "policy",
    score: sample.score,
    scoreName: sample.scoreName,
    flags: flagsCell(flags),
    isEndUnknown: limit === undefined,
    isSummary: sample.isSummary || undefined,
    replies: sample.replies,
    model: sample.model,
    ownTokens: tokens,
    parts: sample.parts,
    fields: { ...fields, env: sample.section ?? benchmark, model: sample.model ?? fields.model },
    own: {
      ...sample.own,
      task,
      content: sample.content,
      wholeContent: sample.wholeContent,
      images: sample.images,
      benchmark,
      unread: sample.unread?.join(" "),
    },
  };
}

export function finishTable(table: RolloutTable, source: string): RolloutTable {
  if (table.hasWords("id")) table.deriveWords("id", () => uniqueIds(table));
  if (table.someWords("own.benchmark", 2).length > 1) nameTasksByBenchmark(table);
  table.setConstant("rubric", "score");
  table.nameTask = taskNamer(source);
  return table;
}

/** Two benchmarks can both have a task `1`. */
function nameTasksByBenchmark(table: RolloutTable): void {
  table.deriveWords("task", () => {
    const known = new Map([["", 0]]);
    const codes = Uint32Array.from({ length: table.size }, (_, row) => {
      const name = `${table.word("own.benchmark", row)}/${table.word("own.task", row)}`;
      if (!known.has(name)) known.set(name, known.size);
      return known.get(name) as number;
    });
    return { codes, values: [...known.keys()] };
  });
}
