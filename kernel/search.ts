// AssemblyScript. Searches raw JSON lines for text, ignoring ASCII case, 32 bytes at a time.

export { outline } from "./valid-json";

const LINE_FEED: u8 = 10;
const BACKSLASH: u8 = 92;
const LETTER_U: u8 = 117;
const FOLD: u8 = 32;

/**
 * The first offset from `start` to `end` with a line feed, the text, or a `\u00XX` escape of one of its characters.
 * Returns `end` if there is none. Each byte of the text has the `FOLD` bit set. Up to 300 bytes past `end` are read.
 */
export function nextStop(start: usize, end: usize, text: usize, length: usize): usize {
  for (let at = start; at < end; at++) {
    at = nextCandidate(at, end, text, length);
    if (at >= end) return end;
    if (load<u8>(at) === LINE_FEED || isAt(at, text, length) || isEscaped(at, text, length)) return at;
  }
  return end;
}

/** A loop with no call in it, since a call would make the engine keep its vectors in memory. */
function nextCandidate(start: usize, end: usize, text: usize, length: usize): usize {
  const toMiddle = length >> 1;
  const toLast = length - 1;
  const fold = i8x16.splat(FOLD);
  const first = i8x16.splat(load<u8>(text));
  const middle = i8x16.splat(load<u8>(text + toMiddle));
  const last = i8x16.splat(load<u8>(text + toLast));
  const feed = i8x16.splat(LINE_FEED);
  const backslash = i8x16.splat(BACKSLASH);
  const letter = i8x16.splat(LETTER_U);
  for (let at = start; at < end; at += 32) {
    const low = v128.load(at);
    const high = v128.load(at, 16);
    // All three bytes of the text match where their differences have no bits set except `FOLD`.
    const lowGap = v128.or(
      v128.or(v128.xor(low, first), v128.xor(v128.load(at + toLast), last)),
      v128.xor(v128.load(at + toMiddle), middle),
    );
    const highGap = v128.or(
      v128.or(v128.xor(high, first), v128.xor(v128.load(at + toLast, 16), last)),
      v128.xor(v128.load(at + toMiddle, 16), middle),
    );
    const lowStops = v128.or(
      v128.or(i8x16.eq(v128.or(lowGap, fold), fold), i8x16.eq(low, feed)),
      v128.and(i8x16.eq(low, backslash), i8x16.eq(v128.load(at, 1), letter)),
    );
    const highStops = v128.or(
      v128.or(i8x16.eq(v128.or(highGap, fold), fold), i8x16.eq(high, feed)),
      v128.and(i8x16.eq(high, backslash), i8x16.eq(v128.load(at, 17), letter)),
    );
    if (v128.any_true(v128.or(lowStops, highStops)))
      return at + ctz<i32>(i8x16.bitmask(lowStops) | (i8x16.bitmask(highStops) << 16));
  }
  return end;
}

function isAt(place: usize, text: usize, length: usize): bool {
  for (let at: usize = 0; at < length; at++)
    if ((load<u8>(place + at) | FOLD) !== load<u8>(text + at)) return false;
  return true;
}

function isEscaped(place: usize, text: usize, length: usize): bool {
  // The four bytes `\u00`.
  if (load<u32>(place) !== 0x3030755c) return false;
  const code = digitAt(place + 4) * 16 + digitAt(place + 5);
  if (code < FOLD) return false;
  for (let at: usize = 0; at < length; at++) if ((code | FOLD) === load<u8>(text + at)) return true;
  return false;
}

function digitAt(place: usize): u8 {
  const byte = load<u8>(place);
  return (byte & 15) + (byte >> 6) * 9;
}
