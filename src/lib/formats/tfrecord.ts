/** TensorFlow's record files, and as much of protobuf as their events need. */

const HEADER_BYTES = 12;
// Two bytes make a field, which takes a hundred in memory. A summary has one for each of its scalars.
const MAX_FIELDS = 100_000;
const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? (crc >>> 1) ^ 0x82f63b78 : crc >>> 1;
  return crc;
});

export function maskedCrc(bytes: Buffer, start: number, end: number): number {
  let crc = -1;
  for (let at = start; at < end; at++) crc = (CRC_TABLE[(crc ^ (bytes[at] ?? 0)) & 0xff] ?? 0) ^ (crc >>> 8);
  crc = ~crc;
  return (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;
}

export function startsRecord(bytes: Buffer, at: number): boolean {
  return (
    at + HEADER_BYTES <= bytes.length &&
    bytes.readUInt32LE(at + 4) === 0 &&
    maskedCrc(bytes, at, at + 8) === bytes.readUInt32LE(at + 8)
  );
}

/** Null if the bytes end inside it. A damaged one has no data, and ends where the next sound one starts. */
export function readRecord(bytes: Buffer, at: number): { data: Buffer | null; end: number } | null {
  if (!startsRecord(bytes, at)) {
    for (let next = at + 1; next + HEADER_BYTES <= bytes.length; next++)
      if (startsRecord(bytes, next)) return { data: null, end: next };
    return null;
  }
  const [start, end] = [at + HEADER_BYTES, at + HEADER_BYTES + bytes.readUInt32LE(at)];
  if (end + 4 > bytes.length) return null;
  return {
    data: maskedCrc(bytes, start, end) === bytes.readUInt32LE(end) ? bytes.subarray(start, end) : null,
    end: end + 4,
  };
}

/** A message's fields in order: a varint as a number, and anything else as its bytes. */
export function fieldsOf(message: Buffer): [field: number, value: number | Buffer][] {
  const fields: [number, number | Buffer][] = [];
  let at = 0;
  const varint = (): number => {
    let value = 0;
    for (let [scale, byte] = [1, 0x80]; byte & 0x80; scale *= 128)
      value += ((byte = message[at++] ?? 0) & 0x7f) * scale;
    return value;
  };
  while (at < message.length && fields.length < MAX_FIELDS) {
    const tag = varint();
    const length = (tag & 7) === 0 ? null : (tag & 7) === 2 ? varint() : (tag & 7) === 1 ? 8 : 4;
    fields.push([tag >>> 3, length === null ? varint() : message.subarray(at, (at += length))]);
  }
  return fields;
}
