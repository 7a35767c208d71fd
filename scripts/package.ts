// `npm run package`: builds rollscope.vsix.
import { buildVsix } from "./lib/project";

buildVsix();
