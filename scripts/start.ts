// `npm start`: the editor on a copy of the sample workspace. `--debug` only prepares that, for the debugger's own window.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { cpSync, existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { SAMPLE_FOLDER, SAMPLE_MARKER } from "../src/core/sample/workspace";
import { findCodeServer, prepareProfile, startCodeServer } from "./lib/code-server";
import { build, buildVsix, findOnPath, ROOT, VSIX, WORK } from "./lib/project";

const WORKSPACE = join(WORK, "sample-workspace");

if (process.argv.includes("--debug")) {
  build("--dev");
  copyWorkspace();
} else await openEditor();
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => process.exit(0));

/** What was done in an earlier start stays. */
function copyWorkspace(): void {
  if (!existsSync(join(WORKSPACE, SAMPLE_MARKER)))
    cpSync(join(ROOT, SAMPLE_FOLDER, "workspace"), WORKSPACE, { recursive: true });
}

async function openEditor(): Promise<void> {
  const code = findOnPath("code");
  // In a remote window's terminal, `code` only talks to that window, and cannot load an extension.
  if (code && !realpathSync(code).includes("remote-cli")) return openDesktop(code);

  const codeServer = findCodeServer();
  if (!codeServer) {
    throw new Error(
      "There is no editor to open. Put VS Code's `code` or `code-server` on PATH, or install micromamba, which can fetch code-server.",
    );
  }
  buildVsix();
  copyWorkspace();
  const password = randomBytes(9).toString("base64url");
  const { origin } = await startCodeServer(codeServer, {
    profile: join(WORK, "code-server"),
    vsix: VSIX,
    password,
  });
  console.log(
    `\nOpen      ${origin}/?folder=${encodeURIComponent(WORKSPACE).replaceAll("%2F", "/")}\nPassword  ${password}\n\nPress Ctrl+C to stop.`,
  );
}

function openDesktop(code: string): void {
  build();
  copyWorkspace();
  const profile = prepareProfile(join(WORK, "desktop"));
  const args = [
    ...profile,
    "--new-window",
    "--disable-workspace-trust",
    `--extensionDevelopmentPath=${ROOT}`,
    WORKSPACE,
  ];
  // On Windows `code` is a batch file, which only a shell can start.
  const shell = process.platform === "win32";
  const quote = (text: string): string => (shell ? `"${text}"` : text);
  spawn(quote(code), args.map(quote), { stdio: "inherit", shell }).on("exit", (status) => {
    if (status) console.error(`${code} ended with exit code ${status}.`);
    if (status) process.exit(1);
  });
}
