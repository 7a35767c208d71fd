// `npm run screenshots`: takes the pictures in docs/images anew, in the real editor.
import { buildVsix, run } from "./lib/project";

buildVsix();
run(process.execPath, ["--import", "tsx", "test/editor/screenshots.ts"]);
