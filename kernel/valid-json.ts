// AssemblyScript. Checks a line's syntax without building its value. Each `after` function returns 0 for invalid text.

const TAB: u8 = 9;
const RETURN: u8 = 13;
const SPACE: u8 = 32;
const QUOTE: u8 = 34;
const PLUS: u8 = 43;
const COMMA: u8 = 44;
const MINUS: u8 = 45;
const POINT: u8 = 46;
const ZERO: u8 = 48;
const COLON: u8 = 58;
const BRACKET: u8 = 91;
const BACKSLASH: u8 = 92;
const LETTER_E: u8 = 101;
const LETTER_N: u8 = 110;
const LETTER_U: u8 = 117;
const LETTER_X: u8 = 120;
const BRACE: u8 = 123;
const MAX_DEPTH = 100;
// Longer than any string that a schema compares with a name.
const MAX_KEPT_BYTES: usize = 48;

// The line's first byte that is not yet in the outline, and the outline's end and limit.
let copied: usize = 0;
let written: usize = 0;
let limit: usize = 0;

/**
 * Copies a line to `out` with each long string value cut to "x", and returns the copy's length. There must be a line feed
 * at `end`. Returns 0 for invalid JSON, Python's `NaN`, very deep nesting, or an outline of more than `room` bytes.
 */
export function outline(start: usize, end: usize, out: usize, room: usize): usize {
  copied = start;
  written = out;
  limit = out + room;
  const after = afterValue(start, 0);
  return after !== 0 && skipSpace(after) === end && copyUpTo(after) ? written - out : 0;
}

/** Leaves room for one more byte. */
function copyUpTo(end: usize): bool {
  if (written + end - copied >= limit) return false;
  memory.copy(written, copied, end - copied);
  written += end - copied;
  return true;
}

function afterStringValue(start: usize): usize {
  const end = afterString(start);
  if (end === 0 || end - start <= MAX_KEPT_BYTES) return end;
  if (!copyUpTo(start + 1)) return 0;
  store<u8>(written++, LETTER_X);
  copied = end - 1;
  return end;
}

function afterValue(start: usize, depth: i32): usize {
  const at = skipSpace(start);
  const byte = load<u8>(at);
  if (byte === QUOTE) return afterStringValue(at);
  if (byte === BRACE || byte === BRACKET) return depth < MAX_DEPTH ? afterItems(at, depth + 1) : 0;
  // The bytes of `true`, `null` and `fals`.
  const word = load<u32>(at);
  if (word === 0x65757274 || word === 0x6c6c756e) return at + 4;
  if (word === 0x736c6166) return load<u8>(at + 4) === LETTER_E ? at + 5 : 0;
  return afterNumber(byte === MINUS ? at + 1 : at);
}

function afterItems(start: usize, depth: i32): usize {
  const opening = load<u8>(start);
  const closing = opening + 2;
  let at = skipSpace(start + 1);
  if (load<u8>(at) === closing) return at + 1;
  for (;;) {
    if (opening === BRACE) {
      at = load<u8>(at) === QUOTE ? afterString(at) : 0;
      if (at === 0 || load<u8>(at) !== COLON) return 0;
      at++;
    }
    at = afterValue(at, depth);
    if (at === 0) return 0;
    at = skipSpace(at);
    if (load<u8>(at) !== COMMA) break;
    at = skipSpace(at + 1);
  }
  return load<u8>(at) === closing ? at + 1 : 0;
}

function afterString(start: usize): usize {
  let at = nextSpecial(start + 1);
  while (load<u8>(at) === BACKSLASH) {
    const letter = load<u8>(at + 1);
    if (letter !== LETTER_U && !isEscapeLetter(letter)) return 0;
    if (letter === LETTER_U)
      for (let digit: usize = 2; digit < 6; digit++) if (!isHexDigit(load<u8>(at + digit))) return 0;
    at = nextSpecial(at + 2);
  }
  return load<u8>(at) === QUOTE ? at + 1 : 0;
}

/**
 * The next unescaped quotation mark, control character, or escape other than `\n` and `\"`. Those two are so common
 * that stopping at each would take most of the time. The byte at `start` must not be escaped.
 */
function nextSpecial(start: usize): usize {
  if (load<u8>(start) === QUOTE) return start;
  let at = start;
  let found: i32;
  do {
    const low = i8x16.bitmask(inline.always(specialPairs(at)));
    const high = i8x16.bitmask(inline.always(specialPairs(at + 16)));
    found = low | (high << 16);
    at += 32;
  } while (found === 0);
  at += ctz<i32>(found) - 32;
  return load<u8>(at) === BACKSLASH || load<u8>(at) < SPACE ? at : at + 1;
}

/** Marks each byte that is special, or that comes before an unescaped quotation mark. */
function specialPairs(at: usize): v128 {
  const bytes = v128.load(at);
  const next = v128.load(at, 1);
  const isBackslash = i8x16.eq(bytes, i8x16.splat(BACKSLASH));
  const escapes = v128.andnot(isBackslash, i8x16.eq(next, i8x16.splat(LETTER_N)));
  const controls = i8x16.eq(i8x16.min_u(bytes, i8x16.splat(SPACE - 1)), bytes);
  return v128.or(v128.xor(escapes, i8x16.eq(next, i8x16.splat(QUOTE))), controls);
}

function afterNumber(start: usize): usize {
  let at = load<u8>(start) === ZERO ? start + 1 : afterDigits(start);
  if (at !== 0 && load<u8>(at) === POINT) at = afterDigits(at + 1);
  if (at === 0 || (load<u8>(at) | SPACE) !== LETTER_E) return at;
  const sign = load<u8>(at + 1);
  return afterDigits(sign === PLUS || sign === MINUS ? at + 2 : at + 1);
}

function afterDigits(start: usize): usize {
  let at = start;
  while (load<u8>(at) >= ZERO && load<u8>(at) < COLON) at++;
  return at > start ? at : 0;
}

function skipSpace(start: usize): usize {
  let at = start;
  while (load<u8>(at) === SPACE || load<u8>(at) === TAB || load<u8>(at) === RETURN) at++;
  return at;
}

export function isHexDigit(byte: u8): bool {
  return u8(byte - 48) < 10 || u8((byte | SPACE) - 97) < 6;
}

/** One of `"\/bfrt`. */
export function isEscapeLetter(byte: u8): bool {
  return (
    byte === QUOTE ||
    byte === BACKSLASH ||
    byte === 47 ||
    byte === 98 ||
    byte === 102 ||
    byte === 114 ||
    byte === 116
  );
}
