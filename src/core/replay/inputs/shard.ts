import { isDeepStrictEqual } from "node:util";
import { UserError } from "../../../lib/errors";
import { SafetensorsFile } from "../../../lib/formats/safetensors";
import { describeTensor, type Dtype, readValues, slice, type TensorView } from "../../../lib/formats/tensor";
import { sha256Of } from "../../../lib/io/digest";
import type { RangeFile } from "../../../lib/io/range-file";
import { MAX_TOKEN, type Split, TOP_TOKENS } from "../splits";
import { type Sidecar, TAPS_WIDTH, WINDOW } from "./manifest";
import type { TeacherTable } from "./teacher";

export interface Sequence {
  request: string;
  tokens: Int32Array;
  promptLength: number;
  teacher: TeacherTable;
  /** The teacher's row for the first token after the prompt. */
  firstTeacherRow: number;
}

const FIX = "Regenerate the dataset.";

/** Checks a shard against its sidecar. Returns its sequences if it is in the scored split, and otherwise an empty list. */
export function checkShard(file: RangeFile, sidecar: Sidecar, split: Split, scored: Split): Sequence[] {
  const shard = new SafetensorsFile(file);
  const refusal = (problem: string): UserError => new UserError(`${file.path}: ${problem}. ${FIX}`);
  const metadata = { schema: "d2.shard.v1", split };
  if (!isDeepStrictEqual(shard.metadata, metadata))
    throw refusal(
      `Its __metadata__ is ${JSON.stringify(shard.metadata ?? null)}, but should be ${JSON.stringify(metadata)}`,
    );
  const tensor = (name: string, dtype: Dtype | null, shape: number[]): TensorView => {
    const view = shard.tensor(name);
    const found = describeTensor(view);
    const wanted = describeTensor({ dtype: dtype ?? view.dtype, shape });
    if (found !== wanted)
      throw refusal(`${name} is ${found}, but according to ${sidecar.path} it should be ${wanted}`);
    return view;
  };

  const { rows, totals } = layOut(sidecar);
  const index = readValues(file, tensor("seq_index", "int64", [rows.length, 8]));
  const allTokens = tensor("tokens", "int32", [totals.tokens]);
  const positions = tensor("row_pos", "int32", [totals.taps]);
  const logProbabilities = tensor("top_lp", split === scored ? "float32" : null, [
    totals.teacher,
    TOP_TOKENS,
  ]);
  tensor("taps", split === scored ? "bfloat16" : null, [totals.taps, TAPS_WIDTH]);
  const teacher = split === scored && {
    file: file.version,
    width: TOP_TOKENS,
    ids: tensor("top_ids", "int32", [totals.teacher, TOP_TOKENS]).start,
    logProbabilities: logProbabilities.start,
    tails: tensor("resid", "float32", [totals.teacher]).start,
  };

  return rows.flatMap(({ described, at, firstTap }, number) => {
    const { seq_id: request, L: length, gen_start: promptLength } = described;
    const stored = index.subarray(number * 8, number * 8 + 8).join(", ");
    const wanted = [
      at.tokens,
      length,
      promptLength,
      firstTap,
      at.taps,
      length - firstTap,
      at.teacher,
      length - promptLength,
    ].join(", ");
    if (stored !== wanted)
      throw refusal(
        `Row ${number} of seq_index (${request}) is [${stored}], but according to ${sidecar.path} it should be [${wanted}]`,
      );
    const bytes = file.read(slice(allTokens, at.tokens, length).start, length * 4);
    const tokens = new Int32Array(bytes.buffer);
    const stray = tokens.findIndex((token) => token < 0 || token > MAX_TOKEN);
    if (stray >= 0)
      throw refusal(`Token ${stray} of ${request} is ${tokens[stray] ?? ""}, outside 0 to ${MAX_TOKEN}`);
    if (sha256Of(bytes) !== described.tokens_sha256)
      throw sidecar.refusal(
        ["sequences", number, "tokens_sha256"],
        `The tokens of ${request} in ${file.path} have the SHA-256 ${sha256Of(bytes)}, which does not match the sidecar. ${FIX}`,
      );
    if (
      !readValues(file, slice(positions, at.taps, length - firstTap)).every(
        (position, row) => position === firstTap + row,
      )
    )
      throw refusal(`row_pos of ${request} does not count from ${firstTap} to ${length - 1}`);
    return teacher ? [{ request, tokens, promptLength, teacher, firstTeacherRow: at.teacher }] : [];
  });
}

type Offsets = Record<"tokens" | "taps" | "teacher", number>;

/** Each sequence's expected offsets in the shard's tensors, according to the sidecar alone. */
function layOut(sidecar: Sidecar): {
  rows: { described: Sidecar["value"]["sequences"][number]; at: Offsets; firstTap: number }[];
  totals: Offsets;
} {
  let totals: Offsets = { tokens: 0, taps: 0, teacher: 0 };
  const rows = sidecar.value.sequences.map((described, number) => {
    const { L: length, gen_start: promptLength } = described;
    if (promptLength < 1 || promptLength >= length)
      throw sidecar.refusal(
        ["sequences", number, "gen_start"],
        `gen_start is ${promptLength}, but must be from 1 to ${length - 1}. ${FIX}`,
      );
    const at = totals;
    const firstTap = Math.max(0, promptLength - WINDOW);
    totals = {
      tokens: at.tokens + length,
      taps: at.taps + length - firstTap,
      teacher: at.teacher + length - promptLength,
    };
    return { described, at, firstTap };
  });
  return { rows, totals };
}
