import type { RangeFile } from "../io/range-file";

export const DTYPE_BYTES = {
  float64: 8,
  float32: 4,
  float16: 2,
  bfloat16: 2,
  int64: 8,
  int32: 4,
  int16: 2,
  int8: 1,
  uint8: 1,
  bool: 1,
} as const;

export type Dtype = keyof typeof DTYPE_BYTES;

/** A tensor's location in a file. `start` is the first element's byte offset. Strides are in elements. */
export interface TensorView {
  dtype: Dtype;
  shape: number[];
  strides: number[];
  start: number;
}

type Floats = Float32Array | Float64Array;

// Past these, skipping the gaps between the elements beats reading them.
const SMALL_READ_BYTES = 4096;
const MAX_OVERREAD = 8;

export function elementCount(shape: number[]): number {
  return shape.reduce((count, size) => count * size, 1);
}

export function rowMajorStrides(shape: number[]): number[] {
  return shape.map((_, axis) => elementCount(shape.slice(axis + 1)));
}

/** The number of stored elements from the first to the last, inclusive. */
export function extent({ shape, strides }: Pick<TensorView, "shape" | "strides">): number {
  if (shape.includes(0)) return 0;
  return shape.reduce((span, size, axis) => span + (size - 1) * (strides[axis] ?? 0), 1);
}

export function isContiguous({ shape, strides }: TensorView): boolean {
  for (let axis = shape.length - 1, step = 1; axis >= 0; step *= shape[axis--] ?? 0)
    if (shape[axis] !== 1 && strides[axis] !== step) return false;
  return true;
}

export function describeTensor({ dtype, shape }: { dtype: string; shape: number[] }): string {
  return `${dtype} [${shape.join(", ")}]`;
}

export function slice(view: TensorView, first: number, count: number, axis: number = 0): TensorView {
  const start = view.start + first * (view.strides[axis] ?? 0) * DTYPE_BYTES[view.dtype];
  return { ...view, start, shape: view.shape.with(axis, count) };
}

export function readValues(file: RangeFile, view: TensorView): Float64Array {
  const values = new Float64Array(elementCount(view.shape));
  readTensor(file, view, values);
  return values;
}

/** Fills the start of `target` with the elements in row-major order, reading only the bytes around them. */
export function readTensor(file: RangeFile, view: TensorView, target: Floats): void {
  const count = elementCount(view.shape);
  const isDense = isContiguous(view);
  if (isDense && view.dtype === "float32" && target instanceof Float32Array)
    file.readInto(new Uint8Array(target.buffer, target.byteOffset, count * 4), view.start);
  else if (isDense) target.set(readStored(file, view));
  else if (count > 0) gather(file, view, target, 0, rowMajorStrides(view.shape));
}

function gather(file: RangeFile, view: TensorView, target: Floats, at: number, steps: number[]): void {
  const { shape, strides, dtype } = view;
  if (extent(view) > Math.max(SMALL_READ_BYTES / DTYPE_BYTES[dtype], MAX_OVERREAD * elementCount(shape))) {
    const reaches = shape.map((size, axis) => (size - 1) * (strides[axis] ?? 0));
    const axis = reaches.indexOf(Math.max(...reaches));
    const size = shape[axis] ?? 0;
    const half = Math.floor(size / 2);
    gather(file, slice(view, 0, half, axis), target, at, steps);
    gather(file, slice(view, half, size - half, axis), target, at + half * (steps[axis] ?? 0), steps);
    return;
  }
  const stored = readStored(file, view);
  const copy = (axis: number, from: number, to: number): void => {
    const size = shape[axis] ?? 1;
    const stride = strides[axis] ?? 0;
    const step = steps[axis] ?? 0;
    for (let index = 0; index < size; index++) {
      if (axis < shape.length - 1) copy(axis + 1, from + index * stride, to + index * step);
      else target[to + index] = stored[from + index * stride] ?? NaN;
    }
  };
  copy(0, 0, at);
}

/** Every stored element from the view's first to its last. */
function readStored(file: RangeFile, view: TensorView): ArrayLike<number> {
  const buffer = file.read(view.start, extent(view) * DTYPE_BYTES[view.dtype]).buffer as ArrayBuffer;
  switch (view.dtype) {
    case "float64":
      return new Float64Array(buffer);
    case "float32":
      return new Float32Array(buffer);
    case "float16":
      return widenHalves(new Uint16Array(buffer));
    case "bfloat16":
      return widenBfloats(new Uint16Array(buffer));
    case "int64":
      return Array.from(new BigInt64Array(buffer), Number);
    case "int32":
      return new Int32Array(buffer);
    case "int16":
      return new Int16Array(buffer);
    case "int8":
      return new Int8Array(buffer);
    case "uint8":
    case "bool":
      return new Uint8Array(buffer);
  }
}

function widenBfloats(stored: Uint16Array): Float32Array {
  const bits = new Uint32Array(stored.length);
  for (let index = 0; index < stored.length; index++) bits[index] = (stored[index] ?? 0) << 16;
  return new Float32Array(bits.buffer);
}

let halves: Float32Array | undefined;

function widenHalves(stored: Uint16Array): Float32Array {
  const table = (halves ??= Float32Array.from({ length: 1 << 16 }, (_, bits) => halfValue(bits)));
  const values = new Float32Array(stored.length);
  for (let index = 0; index < stored.length; index++) values[index] = table[stored[index] ?? 0] ?? NaN;
  return values;
}

function halfValue(bits: number): number {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 0x1f;
  const fraction = bits & 0x3ff;
  if (exponent === 0x1f) return fraction === 0 ? sign * Infinity : NaN;
  return sign * (exponent === 0 ? fraction * 2 ** -24 : (0x400 + fraction) * 2 ** (exponent - 25));
}
