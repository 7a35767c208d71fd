import { type Cell, toCsv } from "../../lib/formats/tables";
import { difference } from "../rollouts/attempt-list";
import type { AttemptSummary, RolloutSummary } from "../rollouts/model";
import { provenanceOf } from "./rows";

export type TableRow = Record<string, string | number | null>;

const NUMBERS = /^(line|score|delta|turns|tokens|reward\..*)$/s;

export function tableRow(run: string, attempt: AttemptSummary, rollout: RolloutSummary): TableRow {
  const { fields } = attempt;
  const mark = attempt.marks?.[rollout.id];
  return {
    run,
    task: attempt.task,
    task_key: attempt.taskKey,
    ...provenanceOf(attempt, rollout),
    role: rollout.role,
    delta: difference(attempt),
    flags: [...new Set([...attempt.flags, ...rollout.flags].map(({ name }) => name))].join(" "),
    turns: rollout.replies ?? null,
    tokens: rollout.tokens ?? null,
    model: modelOf(attempt, rollout) ?? null,
    ...Object.fromEntries(
      ["source", "phase", "era", "king", "env", "stop"].map((name) => [name, fields[name] || null]),
    ),
    mark: mark?.verdict ?? null,
    note: mark?.note ?? null,
    ...Object.fromEntries(
      Object.entries(rollout.parts ?? {}).map(([name, value]) => [`reward.${name}`, value]),
    ),
  };
}

/** The run's model is its challenger or its policy, and wrote no other rollout. */
function modelOf({ fields }: AttemptSummary, { model, role, side }: RolloutSummary): string | undefined {
  return model ?? (role === "policy" ? fields[side === "king" ? "king" : "model"] : undefined);
}

/** `names` are the columns, which both sides of a split must share. */
export async function encodeTable(suffix: string, names: string[], rows: TableRow[]): Promise<Buffer> {
  const cellsOf = (name: string): Cell[] => rows.map((row) => row[name] ?? null);
  if (suffix === "csv")
    return Buffer.from(
      toCsv({ columns: names, rows: rows.map((row) => names.map((name) => row[name] ?? null)) }),
    );
  if (suffix === "jsonl") return Buffer.from(rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  if (suffix === "parquet") {
    const { parquetWriteBuffer } = await import("hyparquet-writer");
    const columnData = names.map((name) => ({
      name,
      data: cellsOf(name),
      type: isWhole(name)
        ? ("INT32" as const)
        : NUMBERS.test(name)
          ? ("DOUBLE" as const)
          : ("STRING" as const),
    }));
    return Buffer.from(parquetWriteBuffer({ columnData }));
  }
  const { Float64, Int32, Table, tableToIPC, Utf8, vectorFromArray } = await import("apache-arrow");
  const vectors = names.map(
    (name) =>
      [
        name,
        vectorFromArray(
          cellsOf(name),
          isWhole(name) ? new Int32() : NUMBERS.test(name) ? new Float64() : new Utf8(),
        ),
      ] as const,
  );
  return Buffer.from(tableToIPC(new Table(Object.fromEntries(vectors)), "file"));
}

function isWhole(name: string): boolean {
  return name === "line" || name === "turns";
}
