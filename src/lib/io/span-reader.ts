import { decodeLine, type LineSpan } from "../formats/json-lines";
import { cacheFile, fileIdentity, markUsed, writeCached } from "./cache";
import { isStoredPlain, plainChunks, readRange } from "./plain-text";

// Up to here, unpacking from the start takes too little time to notice.
const COPY_BEYOND_BYTES = 16_000_000;

/** Reads lines by their byte offsets. Gzip cannot seek, so deep reads start a plain copy in the cache. */
export class SpanReader {
  private copying: Promise<void> | null = null;

  constructor(
    private readonly file: string,
    private readonly signal: AbortSignal,
  ) {}

  async read({ offset, length }: LineSpan): Promise<string> {
    if (await isStoredPlain(this.file)) return decodeLine(await readRange(this.file, offset, length));
    if (offset > COPY_BEYOND_BYTES) {
      const copy = cacheFile("plain", [await fileIdentity(this.file)]);
      if (await markUsed(copy)) return decodeLine(await readRange(copy, offset, length));
      this.copying ??= writeCached(copy, plainChunks(this.file, { signal: this.signal })).then(async () => {
        // A copy that was made and later evicted is made again; one that could not be made is not.
        if (await markUsed(copy)) this.copying = null;
      });
    }
    return decodeLine(await this.unpackRange(offset, offset + length));
  }

  private async unpackRange(start: number, end: number): Promise<Buffer> {
    const pieces: Buffer[] = [];
    let position = 0;
    for await (const chunk of plainChunks(this.file, { signal: this.signal })) {
      if (position + chunk.length > start)
        pieces.push(chunk.subarray(Math.max(0, start - position), end - position));
      position += chunk.length;
      if (position >= end) break;
    }
    return Buffer.concat(pieces);
  }
}
