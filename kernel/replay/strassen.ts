// One level of Strassen's algorithm, which multiplies two matrices with 7 products of their quarters instead of 8. The
// names are the usual ones: A holds embeddings, B the head, and M1 to M7 are the products. Each function works on
// `count` consecutive matrices. `rows` and `rowBytes` are the size of a quarter.

/** Writes A's factor of each product. A and its factors are stored transposed. */
export function splitEmbeddings(from: usize, count: usize, rows: usize, rowBytes: usize, to: usize): void {
  const size = rows * rowBytes;
  for (; count > 0; count--, from += size * 2, to += size * 6) {
    for (const end = to + size; to < end; from += rowBytes) {
      for (const rowEnd = to + rowBytes; to < rowEnd; from += 16, to += 16) {
        const a11 = load<v128>(from);
        const a21 = load<v128>(from + rowBytes);
        const a12 = load<v128>(from + size * 2);
        const a22 = load<v128>(from + size * 2 + rowBytes);
        let at = to;
        store<v128>(at, f32x4.add(a11, a22));
        store<v128>((at += size), f32x4.add(a21, a22));
        store<v128>((at += size), a11);
        store<v128>((at += size), a22);
        store<v128>((at += size), f32x4.add(a11, a12));
        store<v128>((at += size), f32x4.sub(a21, a11));
        store<v128>(at + size, f32x4.sub(a12, a22));
      }
    }
  }
}

/** Writes B's factor of each product. */
export function splitHead(from: usize, count: usize, rows: usize, rowBytes: usize, to: usize): void {
  const size = rows * rowBytes;
  for (; count > 0; count--, from += size * 2, to += size * 6) {
    for (const end = to + size; to < end; from += rowBytes) {
      for (const rowEnd = to + rowBytes; to < rowEnd; from += 16, to += 16) {
        const b11 = load<v128>(from);
        const b12 = load<v128>(from + rowBytes);
        const b21 = load<v128>(from + size * 2);
        const b22 = load<v128>(from + size * 2 + rowBytes);
        let at = to;
        store<v128>(at, f32x4.add(b11, b22));
        store<v128>((at += size), b11);
        store<v128>((at += size), f32x4.sub(b12, b22));
        store<v128>((at += size), f32x4.sub(b21, b11));
        store<v128>((at += size), b22);
        store<v128>((at += size), f32x4.add(b11, b12));
        store<v128>(at + size, f32x4.add(b21, b22));
      }
    }
  }
}

/** Combines each 7 products into the whole result, whose rows are `toRowBytes` apart. */
export function joinProducts(
  from: usize,
  count: usize,
  rows: usize,
  rowBytes: usize,
  to: usize,
  toRowBytes: usize,
): void {
  const size = rows * rowBytes;
  const lowerHalf = rows * toRowBytes;
  for (; count > 0; count--, from += size * 6, to += lowerHalf) {
    for (const end = from + size; from < end; to += toRowBytes - rowBytes) {
      for (const rowEnd = from + rowBytes; from < rowEnd; from += 16, to += 16) {
        let at = from;
        const m1 = load<v128>(at);
        const m2 = load<v128>((at += size));
        const m3 = load<v128>((at += size));
        const m4 = load<v128>((at += size));
        const m5 = load<v128>((at += size));
        const m6 = load<v128>((at += size));
        const m7 = load<v128>(at + size);
        store<v128>(to, f32x4.add(f32x4.add(m1, m7), f32x4.sub(m4, m5)));
        store<v128>(to + rowBytes, f32x4.add(m3, m5));
        store<v128>(to + lowerHalf, f32x4.add(m2, m4));
        store<v128>(to + lowerHalf + rowBytes, f32x4.add(f32x4.add(m1, m6), f32x4.sub(m3, m2)));
      }
    }
  }
}

/**
 * Writes to each cache line that `joinProducts` will fill, so that the lines load while the products are computed.
 * WebAssembly has no prefetch instruction.
 */
export function prefetchResult(to: usize, rows: usize, rowBytes: usize, toRowBytes: usize): void {
  for (; rows > 0; rows--, to += toRowBytes)
    for (let at: usize = 0; at < rowBytes; at += 64) store<f32>(to + at, 0);
}
