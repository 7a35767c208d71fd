import { compress, init } from "@bokuweb/zstd-wasm";
import { Scratch } from "./scratch";

// pyarrow's default.
const LEVEL = 1;

const PROBE_SLICES = 16;
const SLICE_BYTES = 2048;
/** Smaller inputs are not worth a probe. */
const MIN_PROBED_BYTES = 1 << 19;
const MIN_SAVING = 0.02;

const FRAME_MAGIC = 0xfd2fb528;
/** One segment, whose size follows in four bytes. */
const FRAME_DESCRIPTOR = 0xa0;
const FRAME_HEADER_BYTES = 9;
const BLOCK_HEADER_BYTES = 3;
const MAX_BLOCK_BYTES = 1 << 17;

let loaded: Promise<void> | undefined;

export class ZstdCompressor {
  private readonly frame = new Scratch();

  private constructor() {}

  static async create(): Promise<ZstdCompressor> {
    await (loaded ??= init());
    return new ZstdCompressor();
  }

  /** The frame is valid until the next call. */
  compress(plain: Uint8Array): Uint8Array {
    return plain.length >= MIN_PROBED_BYTES && !mayShrink(plain) ? this.store(plain) : compress(plain, LEVEL);
  }

  /** zstd would put gzipped archives in raw blocks too, but in WebAssembly that takes ten times as long. */
  private store(plain: Uint8Array): Uint8Array {
    const blocks = Math.ceil(plain.length / MAX_BLOCK_BYTES);
    const frame = this.frame.take(FRAME_HEADER_BYTES + blocks * BLOCK_HEADER_BYTES + plain.length);
    let at = frame.writeUInt32LE(FRAME_MAGIC);
    at = frame.writeUInt8(FRAME_DESCRIPTOR, at);
    at = frame.writeUInt32LE(plain.length, at);
    for (let index = 0; index < blocks; index++) {
      const block = plain.subarray(index * MAX_BLOCK_BYTES, (index + 1) * MAX_BLOCK_BYTES);
      // The lowest bit marks the last block, and the two zeros above it a raw one.
      at = frame.writeUIntLE((block.length << 3) | (index === blocks - 1 ? 1 : 0), at, BLOCK_HEADER_BYTES);
      frame.set(block, at);
      at += block.length;
    }
    return frame;
  }
}

/** Tries slices from all over the input. */
function mayShrink(plain: Uint8Array): boolean {
  const stride = Math.floor(plain.length / PROBE_SLICES);
  const sample = Buffer.concat(
    Array.from({ length: PROBE_SLICES }, (_, index) =>
      plain.subarray(index * stride, index * stride + SLICE_BYTES),
    ),
  );
  return compress(sample, LEVEL).length < sample.length * (1 - MIN_SAVING);
}
