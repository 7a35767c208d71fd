// AssemblyScript: the arithmetic of replay scoring, on 128-bit vectors. Threads share one memory, so nothing
// here has state. `src/core/replay/kl/memory.ts` lays the memory out.
export { findMax, sumExponentials } from "./replay/exponentials";
export { largestColumnNorm, multiplyTiles, transpose, widenBfloats } from "./replay/matrix";
export { joinProducts, prefetchResult, splitEmbeddings, splitHead } from "./replay/strassen";
