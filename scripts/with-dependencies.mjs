// Installs the dependencies if need be, then runs any scripts/<name>.ts. It must itself need nothing installed.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import process from "node:process";

process.chdir(`${import.meta.dirname}/..`);
const [name] = process.argv.splice(2, 1);
const stamp = "node_modules/.installed-lock-hash";
const wanted = createHash("sha256").update(readFileSync("package-lock.json")).digest("hex");

if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== wanted) {
  process.stderr.write("Installing the dependencies, which takes up to a minute.\n");
  // No dependency needs its install script, and one of them would download a signing tool.
  const { status } = spawnSync("npm ci --include=dev --ignore-scripts", { stdio: "inherit", shell: true });
  if (status !== 0) process.exit(status ?? 1);
  writeFileSync(stamp, wanted);
}

if (name === undefined) process.exit(0);
const { tsImport } = await import("tsx/esm/api");
try {
  await tsImport(`./${name}.ts`, import.meta.url);
} catch (error) {
  process.stderr.write(`\n${error instanceof Error ? error.message : String(error)}\n`);
  process.exit(1);
}
