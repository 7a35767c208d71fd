import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { UserError } from "../../../lib/errors";
import { JsonFile } from "../../../lib/formats/json-file";
import { SafetensorsFile } from "../../../lib/formats/safetensors";
import { describeTensor, type Dtype, DTYPE_BYTES, elementCount } from "../../../lib/formats/tensor";
import { TorchFile } from "../../../lib/formats/torch";
import { type FileVersion, withFile } from "../../../lib/io/range-file";
import { shortHash } from "../../../lib/text";
import type { StoredTensor } from "../kl/batch";
import type { Dimensions } from "../kl/memory";
import type { Threads } from "../threads/threads";

/** The locations of an arm's two Markov tables. Only the scoring threads read their values. */
export interface MarkovTables extends Dimensions {
  embed: StoredTensor;
  head: StoredTensor;
}

export const MODEL_INDEX = "model.safetensors.index.json";
export const MODEL_MANIFEST = "NATIVE_MANIFEST.json";
const EMBED = "mtp.2.markov_head.embed.weight";
const HEAD = "mtp.2.markov_head.head.weight";

/** The tables of DeepSeek-V4.1-Flash-1017 as released, for a native folder that comes with no manifest. */
const RELEASED = [
  { name: EMBED, sha256: "af4448e3d7360d955b38316c7d0fde55d791eb39ad59eb09e67c3faeb0b4ad9b" },
  { name: HEAD, sha256: "29bc5c1c21783efe57e4c7f743325ed1caf6804c3d2968552f220ec7af8ffed1" },
];

const modelIndexSchema = z.object({
  weight_map: z.object({ [EMBED]: z.string(), [HEAD]: z.string() }),
});
const modelManifestSchema = z.object({
  schema: z.literal("n1-native-manifest/1"),
  tensors: z.array(z.object({ name: z.string(), sha256: z.string() })),
});

/** The returned `weight_map` includes only the two tables. */
export function readModelIndex(folder: string): Promise<JsonFile<z.infer<typeof modelIndexSchema>>> {
  return JsonFile.read(
    join(folder, MODEL_INDEX),
    modelIndexSchema,
    "the index of a model with a Markov head",
  );
}

export function adapterTables(adapter: FileVersion): MarkovTables {
  return withFile(adapter, (file) => {
    const saved = new TorchFile(file);
    const table = (name: string): StoredTensor => ({
      file: adapter,
      view: saved.tensor("trainable", `t.mtp__2__markov_head__${name}__weight`),
    });
    return pair(table("embed"), table("head"), ["float32", "bfloat16", "float16", "float64"]);
  });
}

/** A model folder's tables, verified against its manifest. `digests` are their checksums. */
export async function modelTables(
  threads: Threads,
  folder: string,
  manifestPath?: string,
): Promise<MarkovTables & { digests: string[] }> {
  const index = await readModelIndex(folder);
  const table = (name: typeof EMBED | typeof HEAD): StoredTensor =>
    withFile(join(folder, index.value.weight_map[name]), (file) => ({
      file: file.version,
      view: new SafetensorsFile(file).tensor(name),
    }));
  const tables = pair(table(EMBED), table(HEAD), ["bfloat16", "float32"]);

  const path = manifestPath ?? join(folder, MODEL_MANIFEST);
  const manifest =
    manifestPath !== undefined || existsSync(path)
      ? await JsonFile.read(path, modelManifestSchema, `a ${MODEL_MANIFEST}`)
      : null;
  const digests = await Promise.all(
    [tables.embed, tables.head].map(({ file, view }) =>
      threads.sha256(file, { start: view.start, length: elementCount(view.shape) * DTYPE_BYTES[view.dtype] }),
    ),
  );
  for (const [which, name] of [EMBED, HEAD].entries()) {
    const listed = manifest?.value.tensors ?? RELEASED;
    const row = listed.findLastIndex((tensor) => tensor.name === name);
    const found = digests[which] ?? "";
    const wanted = listed[row]?.sha256;
    if (found === wanted) continue;
    const problem = `${name} in ${folder} has the SHA-256 ${shortHash(found)}`;
    if (!manifest)
      throw new UserError(
        `${problem}, which is not the released model's, and the folder has no ${MODEL_MANIFEST}. Pass one with --native-manifest.`,
      );
    throw manifest.refusal(
      ["tensors", row, "sha256"],
      `${problem}, but this manifest has ${wanted === undefined ? "none for it" : shortHash(wanted)}. Copy the model again.`,
    );
  }
  return { ...tables, digests };
}

function pair(embed: StoredTensor, head: StoredTensor, dtypes: Dtype[]): MarkovTables {
  const [vocabulary = 0, rank = 0] = embed.view.shape;
  const fits = ({ view }: StoredTensor): boolean =>
    dtypes.includes(view.dtype) && view.shape.join() === [vocabulary, rank].join();
  if (vocabulary > 0 && rank > 0 && fits(embed) && fits(head)) return { embed, head, vocabulary, rank };
  throw new UserError(
    `${embed.file.path}: The Markov tables are ${describeTensor(embed.view)} and ${describeTensor(head.view)}. ` +
      `Both must be [vocabulary, rank], in ${dtypes.join(" or ")}.`,
  );
}
