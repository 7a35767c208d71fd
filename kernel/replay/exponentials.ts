import { addProduct, largestLane } from "./vectors";

/** The largest logit plus correction, ignoring NaN. `count` is a multiple of 32. */
export function findMax(logits: usize, corrections: usize, count: usize): f32 {
  let most = f32x4.splat(-Infinity);
  for (const end = logits + count * 4; logits < end; logits += 16, corrections += 16)
    most = f32x4.pmax(most, f32x4.add(load<v128>(logits), load<v128>(corrections)));
  return largestLane(most);
}

/**
 * The sum of exp(logit + correction - shift), accumulated in float64. A NaN makes it NaN. It is Infinity if a term
 * exceeds `shift` by enough to lose precision, and the caller must then raise `shift`. `count` is a multiple of 32.
 */
export function sumExponentials(logits: usize, corrections: usize, count: usize, shift: f32): f64 {
  const shifts = f32x4.splat(shift);
  let most = f32x4.splat(0);
  let total = f64x2.splat(0);
  // prettier-ignore
  for (const end = logits + count * 4; logits < end; logits += 128, corrections += 128) {
    const a = f32x4.sub(f32x4.add(load<v128>(logits), load<v128>(corrections)), shifts);
    const b = f32x4.sub(f32x4.add(load<v128>(logits, 16), load<v128>(corrections, 16)), shifts);
    const c = f32x4.sub(f32x4.add(load<v128>(logits, 32), load<v128>(corrections, 32)), shifts);
    const d = f32x4.sub(f32x4.add(load<v128>(logits, 48), load<v128>(corrections, 48)), shifts);
    const e = f32x4.sub(f32x4.add(load<v128>(logits, 64), load<v128>(corrections, 64)), shifts);
    const f = f32x4.sub(f32x4.add(load<v128>(logits, 80), load<v128>(corrections, 80)), shifts);
    const g = f32x4.sub(f32x4.add(load<v128>(logits, 96), load<v128>(corrections, 96)), shifts);
    const h = f32x4.sub(f32x4.add(load<v128>(logits, 112), load<v128>(corrections, 112)), shifts);
    most = f32x4.pmax(most, f32x4.pmax(f32x4.pmax(a, b), f32x4.pmax(c, d)));
    most = f32x4.pmax(most, f32x4.pmax(f32x4.pmax(e, f), f32x4.pmax(g, h)));
    const sums = f32x4.add(inline.always(sumOfFour(a, b, c, d)), inline.always(sumOfFour(e, f, g, h)));
    const upper = v128.shuffle<f32>(sums, sums, 2, 3, 2, 3);
    total = f64x2.add(total, f64x2.add(f64x2.promote_low_f32x4(sums), f64x2.promote_low_f32x4(upper)));
  }
  return largestLane(most) > 2 ? Infinity : f64x2.extract_lane(total, 0) + f64x2.extract_lane(total, 1);
}

function sumOfFour(a: v128, b: v128, c: v128, d: v128): v128 {
  return f32x4.add(
    f32x4.add(inline.always(exponential(a)), inline.always(exponential(b))),
    f32x4.add(inline.always(exponential(c)), inline.always(exponential(d))),
  );
}

/** exp(x), computed as 2^whole * 2^fraction. It is clamped at 2^-100, which cannot change a sum of 1 or more. */
function exponential(x: v128): v128 {
  const power = f32x4.pmax(f32x4.mul(x, f32x4.splat(1.4426950408889634)), f32x4.splat(-100));
  // Adding 1.5 * 2^23 rounds to a whole number and leaves it in the low bits, here with the exponent's bias.
  const rounder = f32x4.splat(12582912 + 127);
  const rounded = f32x4.add(power, rounder);
  const fraction = f32x4.sub(power, f32x4.sub(rounded, rounder));
  // The degree-5 polynomial that is exact at 0 and has the smallest relative error, 9e-8.
  let polynomial = addProduct(f32x4.splat(0.009671516), fraction, f32x4.splat(0.0013264735));
  polynomial = addProduct(f32x4.splat(0.055507336), fraction, polynomial);
  polynomial = addProduct(f32x4.splat(0.24022242), fraction, polynomial);
  polynomial = addProduct(f32x4.splat(0.693147), fraction, polynomial);
  polynomial = addProduct(f32x4.splat(1), fraction, polynomial);
  return f32x4.mul(polynomial, i32x4.shl(rounded, 23));
}
