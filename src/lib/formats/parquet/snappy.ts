import type { RangeFile } from "../../io/range-file";

const WINDOW_BYTES = 1 << 18;
/** A tag byte, and up to four of a length or a distance. */
const MAX_TAG_BYTES = 5;
/** Below this, a loop beats the cost of calling a native copy. */
const SHORT_COPY = 48;

/**
 * Fills `output` from a Snappy block in a file. pyarrow writes pages of over 100 MB when values are large, and
 * the libraries need all their compressed bytes in memory too, where this needs a small window.
 */
export function readSnappy(file: RangeFile, offset: number, length: number, output: Buffer): void {
  const end = offset + length;
  const window = Buffer.alloc(Math.min(length, WINDOW_BYTES) + MAX_TAG_BYTES);
  let written = 0;
  for (let start = offset; start < end;) {
    const filled = Math.min(end - start, WINDOW_BYTES);
    file.readInto(window.subarray(0, filled), start);
    // A tag that the window may have cut waits for the next one.
    const lastTag = start + filled === end ? filled - 1 : filled - MAX_TAG_BYTES;
    let at = start === offset ? skipVarint(window) : 0;
    while (at <= lastTag) {
      const tag = window[at++] ?? 0;
      const kind = tag & 3;
      let count = (tag >>> 2) + 1;
      if (kind === 0) {
        if (count > 60) {
          const lengthBytes = count - 60;
          count = window.readUIntLE(at, lengthBytes) + 1;
          at += lengthBytes;
        }
        if (written + count > output.length || start + at + count > end) throw corrupt();
        if (at + count > filled) file.readInto(output.subarray(written, written + count), start + at);
        else if (count > SHORT_COPY) window.copy(output, written, at, at + count);
        else for (let index = 0; index < count; index++) output[written + index] = window[at + index] ?? 0;
        at += count;
      } else {
        let distance: number;
        if (kind === 1) {
          count = ((tag >>> 2) & 7) + 4;
          distance = ((tag >>> 5) << 8) | (window[at++] ?? 0);
        } else if (kind === 2) {
          distance = (window[at] ?? 0) | ((window[at + 1] ?? 0) << 8);
          at += 2;
        } else {
          distance = window.readUInt32LE(at);
          at += 4;
        }
        if (distance === 0 || distance > written || written + count > output.length || at > filled)
          throw corrupt();
        // Byte by byte, since a copy may repeat what it has just written.
        for (let to = written; to < written + count; to++) output[to] = output[to - distance] ?? 0;
      }
      written += count;
    }
    start += at;
  }
  if (written !== output.length) throw corrupt();
}

/** A block starts with its plain length, which the page's header has given already. */
function skipVarint(bytes: Buffer): number {
  const last = bytes.subarray(0, MAX_TAG_BYTES).findIndex((byte) => byte < 0x80);
  if (last < 0) throw corrupt();
  return last + 1;
}

function corrupt(): Error {
  return new Error("its Snappy data is corrupt");
}
