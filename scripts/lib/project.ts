import { spawnSync } from "node:child_process";
import { accessSync, constants, mkdirSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import manifest from "../../package.json";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
/** Git ignores this folder, and nothing in it is needed twice. */
export const WORK = join(ROOT, ".work");
export const VSIX = join(ROOT, "rollscope.vsix");
/** Unpacks to `drafter/`: a small replay experiment that fails both its gates. */
export const SAMPLE_EXPERIMENT = join(ROOT, "sample", "replay-experiment.tar.gz");
export const SITE_FOLDER = join(ROOT, "sample", "site");
export const CLI = join(ROOT, "dist", "cli.js");

/** Runs a program in the open, and throws if it fails. */
export function run(program: string, args: string[], env: NodeJS.ProcessEnv = {}): void {
  const { status, error } = spawnSync(program, args, {
    cwd: ROOT,
    stdio: "inherit",
    env: { ...process.env, ...env },
  });
  if (status !== 0)
    throw new Error(
      `${[program, ...args].join(" ")} failed (${error?.message ?? `exit code ${String(status)}`}).`,
    );
}

export function findOnPath(name: string): string | null {
  const suffixes = process.platform === "win32" ? [".exe", ".cmd"] : [""];
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return (
    folders.flatMap((folder) => suffixes.map((suffix) => join(folder, name + suffix))).find(isExecutable) ??
    null
  );
}

export function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

export function build(...flags: string[]): void {
  run(process.execPath, ["esbuild.mjs", ...flags]);
  run(process.execPath, ["--import", "tsx", "scripts/sample.ts"]);
}

export function buildVsix(): void {
  build();
  mkdirSync(WORK, { recursive: true });
  // The README's links and pictures are rewritten to point into the repository, if there is one.
  const hasRepository = "repository" in manifest;
  const flags = [
    "--no-dependencies",
    ...(hasRepository ? [] : ["--allow-missing-repository", "--no-rewrite-relative-links"]),
  ];
  run(process.execPath, ["node_modules/@vscode/vsce/vsce", "package", ...flags, "--out", VSIX]);
}
