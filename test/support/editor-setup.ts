import { ensureTestEditor } from "../../scripts/lib/test-editor";

/** Installs the editor and the browser once, where no test's time limit applies. */
export default async function setup() {
  const editor = await ensureTestEditor();
  console.log(`Editor tests run in ${editor.kind === "desktop" ? editor.executable : editor.command.at(-1)}`);
}
