export function addProduct(sum: v128, one: v128, other: v128): v128 {
  // The build compiles this file twice, with and without relaxed SIMD.
  if (ASC_FEATURE_RELAXED_SIMD) return f32x4.relaxed_madd(one, other, sum);
  return f32x4.add(sum, f32x4.mul(one, other));
}

export function storePair(at: usize, low: v128, high: v128): void {
  store<v128>(at, low);
  store<v128>(at, high, 16);
}

export function largestLane(lanes: v128): f32 {
  return max(
    max(f32x4.extract_lane(lanes, 0), f32x4.extract_lane(lanes, 1)),
    max(f32x4.extract_lane(lanes, 2), f32x4.extract_lane(lanes, 3)),
  );
}
