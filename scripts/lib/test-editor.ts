import { downloadAndUnzipVSCode } from "@vscode/test-electron";
import { join } from "node:path";
import { ensureBrowser } from "./browser";
import { type CodeServer, findCodeServer } from "./code-server";
import { WORK } from "./project";

export type TestEditor =
  { kind: "code-server"; command: CodeServer; browser: string } | { kind: "desktop"; executable: string };

const DESKTOP_VERSION = "1.114.0";

/** The editor that tests drive. It throws where there is none to be had, so that no test is skipped quietly. */
export async function ensureTestEditor(): Promise<TestEditor> {
  const executable = process.env.ROLLSCOPE_VSCODE;
  if (executable) return { kind: "desktop", executable };
  const command = findCodeServer();
  if (command) return { kind: "code-server", command, browser: ensureBrowser() };
  try {
    return {
      kind: "desktop",
      executable: await downloadAndUnzipVSCode({ version: DESKTOP_VERSION, cachePath: join(WORK, "vscode") }),
    };
  } catch (error) {
    throw new Error(
      `The editor tests need an editor, and VS Code could not be downloaded (${String(error)}). ` +
        "Put code-server or micromamba on PATH, or set ROLLSCOPE_VSCODE to the path of VS Code's executable.",
      { cause: error },
    );
  }
}
