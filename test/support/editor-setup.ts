import { execFile } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT, WORK } from "../../scripts/lib/project";

/** Appears when the installing has ended, well or not. */
export const INSTALLED = join(WORK, "editors-installed");

/** Installs the editors and the browser while the other suites run. A test that then finds none says why. */
export default function setup() {
  mkdirSync(WORK, { recursive: true });
  rmSync(INSTALLED, { force: true });
  execFile(
    process.execPath,
    ["--import", "tsx", "scripts/install-editors.ts"],
    { cwd: ROOT, maxBuffer: 1e8 },
    (error) => {
      if (error) console.error(error.message);
      writeFileSync(INSTALLED, "");
    },
  );
}
