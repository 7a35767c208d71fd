/** Memory that page after page is read into. Fresh buffers would pile up faster than they are collected. */
export class Scratch {
  private buffer = Buffer.alloc(0);

  /** Overwrites what the last call gave. */
  take(length: number): Buffer {
    // The spare room saves growing again for a slightly larger page, and costs nothing until it is touched.
    if (length > this.buffer.length) this.buffer = Buffer.allocUnsafeSlow(Math.ceil(length * 1.5));
    return this.buffer.subarray(0, length);
  }
}
