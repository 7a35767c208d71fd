// The replay kernel's matrix product on one core, beside a loop of 128-bit multiplies and adds that touches no memory.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import asc from "assemblyscript/asc";
import { ROOT } from "../../scripts/lib/project";
import { Kernel } from "../../src/core/replay/kl/kernel";
import { allocateMemory, batchCapacity, BLOCK_TOKENS, SLICE_ROWS } from "../../src/core/replay/kl/memory";
import { multiplySlice, packEmbeddings } from "../../src/core/replay/kl/product";
import { median } from "../../src/lib/stats/basic";
import { report } from "./measure";

const SIZE = { vocabulary: 129_280, rank: 256 };
const TOKENS = batchCapacity(SIZE);
// Seven multiplies and seven adds that do not wait for each other.
const chains = [0, 1, 2, 3, 4, 5, 6];
const step = chains.map((at) => `m${at} = f32x4.mul(m${at}, x); a${at} = f32x4.add(a${at}, x);`).join("");
// Without an exit after each step, V8 would order the instructions chain by chain.
const LOOP = `export function spin(count: i32, value: f32): f32 {
  const x = f32x4.splat(value);
  ${chains.map((at) => `let m${at} = f32x4.splat(value + ${at}), a${at} = m${at};`).join("")}
  let left = count * 8;
  while (true) { ${`${step} if (--left === 0) break;`.repeat(4)} }
  return ${chains.map((at) => `f32x4.extract_lane(f32x4.add(m${at}, a${at}), 0)`).join(" + ")};
}`;

const { binary } = await asc.compileString(LOOP, { optimizeLevel: 3, enable: ["simd"], runtime: "stub" });
const { spin } = (await WebAssembly.instantiate(binary!)).instance.exports as any;
const module = new WebAssembly.Module(readFileSync(join(ROOT, "dist", "chunks", "replay.wasm")));
const kernel = new Kernel({ ...SIZE, module, memory: allocateMemory([SIZE], 1), thread: 0 });
kernel.rows.fill(0.25);
const norms = Array.from({ length: TOKENS / BLOCK_TOKENS }, (_, block) => packEmbeddings(kernel, block));

function gigaflops(operations: number, work: () => void) {
  const start = performance.now();
  work();
  return operations / (performance.now() - start) / 1e6;
}

/** Counts the operations of a plain product, whichever algorithm runs. */
const product = (allowsStrassen: boolean) =>
  gigaflops(2 * SIZE.vocabulary * SIZE.rank * TOKENS, () => {
    for (let row = 0; row < SIZE.vocabulary; row += SLICE_ROWS)
      multiplySlice(
        kernel,
        { tokenCount: TOKENS, norm: Math.max(...norms), allowsStrassen },
        { from: 0, rowCount: SLICE_ROWS, column: row },
      );
  });

const rounds = Array.from({ length: 15 }, () => ({
  loop: gigaflops(100 * 50_000 * 8 * 2 * chains.length * 4, () => {
    for (let call = 0; call < 100; call++) spin(50_000, 1);
  }),
  plain: product(false),
  strassen: product(true),
}));
const middle = (figure: (round: (typeof rounds)[0]) => number) =>
  Number(median(rounds.map(figure))!.toPrecision(3));
report(
  "Replay kernel: the median of 15",
  (["loop", "plain", "strassen"] as const).map((name) => ({
    name,
    GFLOPS: middle((round) => round[name]),
    ratio: middle((round) => round[name] / round.loop),
  })),
);
