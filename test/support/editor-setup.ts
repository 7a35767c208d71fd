import { ensureTestEditor } from "../../scripts/lib/test-editor";

/** Installs the editor and the browser once, where no test's time limit applies. */
export default async function setup() {
  for (const age of ["newest", "oldest"] as const) {
    const editor = await ensureTestEditor(age);
    console.log(
      `The ${age} editor is ${editor.kind === "desktop" ? editor.executable : editor.command.at(-1)}`,
    );
  }
}
