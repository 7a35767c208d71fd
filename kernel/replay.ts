// AssemblyScript: the arithmetic of replay scoring, on 128-bit vectors. Threads share one memory, so nothing
// here has state. `src/core/replay/kl/kernel.ts` lays the memory out and makes the calls.

/**
 * Turns rows of the head into panels. A panel holds 8 rows, column by column, so that the product below
 * reads it from start to end.
 */
export function packPanels(rows: usize, panels: usize, panelCount: usize, rank: usize): void {
  const rowBytes = rank * 4;
  for (let panel: usize = 0; panel < panelCount; panel++, rows += rowBytes * 8) {
    for (let from = rows; from < rows + rowBytes; from += 4, panels += 32) {
      store<v128>(panels, column(from, rowBytes));
      store<v128>(panels, column(from + rowBytes * 4, rowBytes), 16);
    }
  }
}

function column(top: usize, rowBytes: usize): v128 {
  let lanes = v128.load_zero<u32>(top);
  lanes = v128.load_lane<u32>(top + rowBytes, lanes, 1);
  lanes = v128.load_lane<u32>(top + rowBytes * 2, lanes, 2);
  return v128.load_lane<u32>(top + rowBytes * 3, lanes, 3);
}

/**
 * Multiplies a tile of 4 embeddings, stored column by column, with some panels, and writes 4 rows of results.
 * Each sum adds its terms in the order of the columns, so a result does not depend on its place in a batch.
 *
 * V8 moves all the loads of a block to its top. A larger tile then runs out of registers, and so do these four
 * steps without the exits between them. This shape measured a fifth faster than a 5 by 8 tile.
 */
export function multiplyTile(
  tile: usize,
  panels: usize,
  panelCount: usize,
  rank: usize,
  out: usize,
  outRowBytes: usize,
): void {
  const tileEnd = tile + rank * 16;
  // prettier-ignore
  for (let panel: usize = 0; panel < panelCount; panel++, out += 32) {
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

function addProduct(sum: v128, one: v128, other: v128): v128 {
  return f32x4.add(sum, f32x4.mul(one, other));
}

function storePair(at: usize, low: v128, high: v128): void {
  store<v128>(at, low);
  store<v128>(at, high, 16);
}

/** Adds `addends` to `values`, and gives the largest sum, passing over NaN. `count` is a multiple of 16. */
export function addAndFindMax(values: usize, addends: usize, count: usize): f32 {
  let most = f32x4.splat(-Infinity);
  for (const end = values + count * 4; values < end; values += 32, addends += 32) {
    const low = f32x4.add(load<v128>(values), load<v128>(addends));
    const high = f32x4.add(load<v128>(values, 16), load<v128>(addends, 16));
    store<v128>(values, low);
    store<v128>(values, high, 16);
    most = f32x4.pmax(f32x4.pmax(most, low), high);
  }
  return max(
    max(f32x4.extract_lane(most, 0), f32x4.extract_lane(most, 1)),
    max(f32x4.extract_lane(most, 2), f32x4.extract_lane(most, 3)),
  );
}

/** The sum of exp(value - most), added up in float64. A NaN gives NaN. `count` is a multiple of 16. */
export function sumExponentials(values: usize, count: usize, most: f32): f64 {
  const shift = f32x4.splat(most);
  let total = f64x2.splat(0);
  for (const end = values + count * 4; values < end; values += 64) {
    const first = inline.always(exponential(f32x4.sub(load<v128>(values), shift)));
    const second = inline.always(exponential(f32x4.sub(load<v128>(values, 16), shift)));
    const third = inline.always(exponential(f32x4.sub(load<v128>(values, 32), shift)));
    const fourth = inline.always(exponential(f32x4.sub(load<v128>(values, 48), shift)));
    const sums = f32x4.add(f32x4.add(first, second), f32x4.add(third, fourth));
    const upper = v128.shuffle<f32>(sums, sums, 2, 3, 2, 3);
    total = f64x2.add(total, f64x2.add(f64x2.promote_low_f32x4(sums), f64x2.promote_low_f32x4(upper)));
  }
  return f64x2.extract_lane(total, 0) + f64x2.extract_lane(total, 1);
}

/** exp(x) for x <= 0, as 2^whole * 2^fraction. It stops at 2^-100, which no sum of 1 or more can feel. */
function exponential(x: v128): v128 {
  const power = f32x4.pmax(f32x4.mul(x, f32x4.splat(1.4426950408889634)), f32x4.splat(-100));
  // Adding 1.5 * 2^23 rounds to a whole number and leaves it in the low bits, here with the exponent's bias.
  const rounder = f32x4.splat(12582912 + 127);
  const rounded = f32x4.add(power, rounder);
  const fraction = f32x4.sub(power, f32x4.sub(rounded, rounder));
  // The polynomial of degree 5 with the least relative error, 9e-8, that is exact at 0.
  // Pairs of terms do not wait for each other, as the steps of Horner's rule would.
  const square = f32x4.mul(fraction, fraction);
  const first = addProduct(f32x4.splat(1), fraction, f32x4.splat(0.693147));
  const second = addProduct(f32x4.splat(0.24022242), fraction, f32x4.splat(0.055507336));
  const third = addProduct(f32x4.splat(0.009671516), fraction, f32x4.splat(0.0013264735));
  const sum = addProduct(first, square, addProduct(second, square, third));
  return f32x4.mul(sum, i32x4.shl(rounded, 23));
}
