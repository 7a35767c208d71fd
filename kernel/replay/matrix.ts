import { addProduct, largestLane, storePair } from "./vectors";

/** Converts bfloat16 to float32. `from` may be the second half of `to`. `count` is a multiple of 8. */
export function widenBfloats(from: usize, to: usize, count: usize): void {
  for (const end = from + count * 2; from < end; from += 16, to += 32) {
    const stored = load<v128>(from);
    storePair(
      to,
      i32x4.shl(i32x4.extend_low_i16x8_u(stored), 16),
      i32x4.shl(i32x4.extend_high_i16x8_u(stored), 16),
    );
  }
}

/**
 * Transposes `rowCount` rows, a multiple of 4. The result has `depth` rows, a multiple of 4 too, and those from `rank`
 * on are zero.
 */
export function transpose(from: usize, rowCount: usize, rank: usize, depth: usize, to: usize): void {
  const fromRowBytes = rank * 4;
  const toRowBytes = rowCount * 4;
  for (let row: usize = 0; row < rowCount; row += 4, from += fromRowBytes * 4) {
    for (let at = from, out = to + row * 4; at < from + fromRowBytes; at += 16, out += toRowBytes * 4) {
      const a = load<v128>(at);
      const b = load<v128>(at + fromRowBytes);
      const c = load<v128>(at + fromRowBytes * 2);
      const d = load<v128>(at + fromRowBytes * 3);
      const abLow = v128.shuffle<f32>(a, b, 0, 4, 1, 5);
      const abHigh = v128.shuffle<f32>(a, b, 2, 6, 3, 7);
      const cdLow = v128.shuffle<f32>(c, d, 0, 4, 1, 5);
      const cdHigh = v128.shuffle<f32>(c, d, 2, 6, 3, 7);
      store<v128>(out, v128.shuffle<f64>(abLow, cdLow, 0, 2));
      store<v128>(out + toRowBytes, v128.shuffle<f64>(abLow, cdLow, 1, 3));
      store<v128>(out + toRowBytes * 2, v128.shuffle<f64>(abHigh, cdHigh, 0, 2));
      store<v128>(out + toRowBytes * 3, v128.shuffle<f64>(abHigh, cdHigh, 1, 3));
    }
  }
  memory.fill(to + rank * toRowBytes, 0, (depth - rank) * toRowBytes);
}

/** The largest Euclidean norm of a column, or NaN if there is one. `columnCount` is a multiple of 16. */
export function largestColumnNorm(matrix: usize, rowCount: usize, columnCount: usize): f32 {
  const rowBytes = columnCount * 4;
  const end = matrix + rowCount * rowBytes;
  let most = f32x4.splat(0);
  // prettier-ignore
  for (let top = matrix; top < matrix + rowBytes; top += 64) {
    let a = f32x4.splat(0), b = a, c = a, d = a;
    for (let at = top; at < end; at += rowBytes) {
      a = addSquare(a, load<v128>(at)); b = addSquare(b, load<v128>(at, 16));
      c = addSquare(c, load<v128>(at, 32)); d = addSquare(d, load<v128>(at, 48));
    }
    most = f32x4.max(most, f32x4.max(f32x4.max(a, b), f32x4.max(c, d)));
  }
  return sqrt(largestLane(most));
}

function addSquare(sum: v128, value: v128): v128 {
  return addProduct(sum, value, value);
}

/**
 * Multiplies `count` tiles with as many panels. A tile is 4 embeddings and a panel is 8 rows of the head, both
 * transposed, so each product is 4 by 8. With a `tileStep` of 0, one tile is used for all the panels.
 *
 * V8 moves all the loads of a block to its top. A larger tile then runs out of registers, and so do these four
 * steps without the exits between them. This shape measured a fifth faster than a 5 by 8 tile.
 */
export function multiplyTiles(
  tile: usize,
  tileStep: usize,
  panels: usize,
  count: usize,
  depth: usize,
  out: usize,
  outStep: usize,
  outRowBytes: usize,
): void {
  // prettier-ignore
  for (; count > 0; count--, tile += tileStep, out += outStep) {
    const tileEnd = tile + depth * 16;
    let x = f32x4.splat(0), low = x, high = x;
    let a0 = x, a1 = x, b0 = x, b1 = x, c0 = x, c1 = x, d0 = x, d1 = x;
    let at = tile;
    do {
      low = load<v128>(panels); high = load<v128>(panels, 16); panels += 32;
      x = v128.load_splat<f32>(at, 0); a0 = addProduct(a0, x, low); a1 = addProduct(a1, x, high);
      x = v128.load_splat<f32>(at, 4); b0 = addProduct(b0, x, low); b1 = addProduct(b1, x, high);
      x = v128.load_splat<f32>(at, 8); c0 = addProduct(c0, x, low); c1 = addProduct(c1, x, high);
      x = v128.load_splat<f32>(at, 12); d0 = addProduct(d0, x, low); d1 = addProduct(d1, x, high);
      if ((at += 16) >= tileEnd) break;
      low = load<v128>(panels); high = load<v128>(panels, 16); panels += 32;
      x = v128.load_splat<f32>(at, 0); a0 = addProduct(a0, x, low); a1 = addProduct(a1, x, high);
      x = v128.load_splat<f32>(at, 4); b0 = addProduct(b0, x, low); b1 = addProduct(b1, x, high);
      x = v128.load_splat<f32>(at, 8); c0 = addProduct(c0, x, low); c1 = addProduct(c1, x, high);
      x = v128.load_splat<f32>(at, 12); d0 = addProduct(d0, x, low); d1 = addProduct(d1, x, high);
      if ((at += 16) >= tileEnd) break;
      low = load<v128>(panels); high = load<v128>(panels, 16); panels += 32;
      x = v128.load_splat<f32>(at, 0); a0 = addProduct(a0, x, low); a1 = addProduct(a1, x, high);
      x = v128.load_splat<f32>(at, 4); b0 = addProduct(b0, x, low); b1 = addProduct(b1, x, high);
      x = v128.load_splat<f32>(at, 8); c0 = addProduct(c0, x, low); c1 = addProduct(c1, x, high);
      x = v128.load_splat<f32>(at, 12); d0 = addProduct(d0, x, low); d1 = addProduct(d1, x, high);
      if ((at += 16) >= tileEnd) break;
      low = load<v128>(panels); high = load<v128>(panels, 16); panels += 32;
      x = v128.load_splat<f32>(at, 0); a0 = addProduct(a0, x, low); a1 = addProduct(a1, x, high);
      x = v128.load_splat<f32>(at, 4); b0 = addProduct(b0, x, low); b1 = addProduct(b1, x, high);
      x = v128.load_splat<f32>(at, 8); c0 = addProduct(c0, x, low); c1 = addProduct(c1, x, high);
      x = v128.load_splat<f32>(at, 12); d0 = addProduct(d0, x, low); d1 = addProduct(d1, x, high);
    } while ((at += 16) < tileEnd);
    storePair(out, a0, a1);
    storePair(out + outRowBytes, b0, b1);
    storePair(out + outRowBytes * 2, c0, c1);
    storePair(out + outRowBytes * 3, d0, d1);
  }
}
