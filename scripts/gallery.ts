// `npm run gallery`: pictures every view in every theme and state, in .work/gallery. Arguments name the views.
import { buildVsix, run } from "./lib/project";

buildVsix();
run(process.execPath, ["--import", "tsx", "test/editor/gallery.ts", ...process.argv.slice(2)]);
