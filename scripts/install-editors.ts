// Installs what the editor tests need, unless it is there.
import { ensureTestEditor } from "./lib/test-editor";

for (const age of ["newest", "oldest"] as const) await ensureTestEditor(age);
