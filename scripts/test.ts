// `npm test`: builds the package, and runs every suite on it. Arguments go to Vitest.
import { buildVsix, run } from "./lib/project";

buildVsix();
run(process.execPath, ["node_modules/vitest/vitest.mjs", "run", ...process.argv.slice(2)]);
