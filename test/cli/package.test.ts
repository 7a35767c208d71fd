import { execFileSync, execSync } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { ROOT, VSIX } from "../../scripts/lib/project";
import { list, siteRun, tempFolder } from "../support/files";

test("the .vsix is small, and holds its icon and notices but no source or test", () => {
  // A zip ends in the list of its names.
  const bytes = readFileSync(VSIX);
  const names = bytes
    .toString("latin1", bytes.readUInt32LE(bytes.length - 6))
    .match(/extension\/[^\0]*?(?=(PK|UT)\p{Cc})/gu)!;
  expect(statSync(VSIX).size).toBeLessThan(5e6);
  expect(names).toEqual(
    expect.arrayContaining(["extension/media/icon.png", "extension/dist/THIRD-PARTY-NOTICES.txt"]),
  );
  expect(
    names.filter((name) => /\.(tsx?|map|node|py)$|^extension\/(src|test|scripts|node_modules)\//.test(name)),
  ).toEqual([]);
});

test("what activation loads holds no library", async () => {
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: ["src/extension.ts"],
    bundle: true,
    platform: "node",
    external: ["vscode"],
    write: false,
    metafile: true,
  });
  const inputs = Object.keys(metafile.inputs);
  expect(inputs).toContain("src/extension.ts");
  expect(inputs.filter((path: string) => !path.startsWith("src/"))).toEqual([]);
});

test("the command line installs from its tarball, and finds its WebAssembly there", () => {
  const folder = tempFolder();
  execSync(`npm pack --ignore-scripts --silent --pack-destination "${folder}"`, { cwd: ROOT });
  execSync(`npm install --offline --no-audit --silent --prefix . ./${list(folder)[0]}`, { cwd: folder });
  const installed = join(folder, "node_modules", "rollscope");
  expect(list(installed)).toEqual(["LICENSE", "README.md", "dist", "package.json"]);
  const command = join(folder, "node_modules", ".bin", "rollscope");
  expect(
    execFileSync(command, ["search", '"def delay"', siteRun("e5000001")], {
      encoding: "utf8",
      stdio: "pipe",
    }),
  ).toContain("def delay");
});
