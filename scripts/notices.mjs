// Writes the licence of every package that the build has bundled.
import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");

export async function writeNotices(metafiles) {
  const inputs = metafiles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap((output) => Object.entries(output.inputs))
    .filter(([, { bytesInOutput }]) => bytesInOutput > 0);
  const folders = new Set(
    inputs.flatMap(([path]) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  const notices = await Promise.all([...folders].sort().map((folder) => noticeOf(join(root, folder))));
  // @bokuweb/zstd-wasm is a build of it, and does not carry its notice.
  notices.push(await readFile(join(root, "scripts", "zstandard-notice.txt"), "utf8"));
  await writeFile(
    join(root, "dist", "THIRD-PARTY-NOTICES.txt"),
    ["Rollscope includes code from these packages.", ...notices].join(`\n\n${"-".repeat(80)}\n\n`) + "\n",
  );
}

async function noticeOf(folder) {
  const { name, version, license, author } = JSON.parse(await readFile(join(folder, "package.json"), "utf8"));
  const files = (await readdir(folder))
    .filter((file) => /^(licen[cs]e|notice|third-?party)/i.test(file))
    .sort();
  if (files.length === 0 && !license) throw new Error(`${name} states no licence, so it cannot be shipped.`);
  const texts = await Promise.all(files.map((file) => readFile(join(folder, file), "utf8")));
  const holder = author?.name ?? author;
  const heading = `${name} ${version} (${license})${holder ? `, by ${holder}` : ""}`;
  return [heading, ...texts.map((text) => text.trim())].join("\n\n");
}
