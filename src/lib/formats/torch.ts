import * as z from "zod";
import { UserError } from "../errors";
import type { RangeFile } from "../io/range-file";
import { axes } from "./fields";
import { describeNonJson } from "./json";
import { Call, Global, PickleError, readPickle } from "./pickle";
import { type Dtype, DTYPE_BYTES, elementCount, extent, type TensorView } from "./tensor";
import { dataOffset, isZip, readZipDirectory, type ZipEntry } from "./zip";

/** A tensor as the pickle describes it. Nothing in it is checked or read until it is asked for. */
export class TorchTensor {
  constructor(readonly description: unknown) {}
}

const STORAGE_DTYPES = new Map<string, Dtype>([
  ["torch.DoubleStorage", "float64"],
  ["torch.FloatStorage", "float32"],
  ["torch.HalfStorage", "float16"],
  ["torch.BFloat16Storage", "bfloat16"],
  ["torch.LongStorage", "int64"],
  ["torch.IntStorage", "int32"],
  ["torch.ShortStorage", "int16"],
  ["torch.CharStorage", "int8"],
  ["torch.ByteStorage", "uint8"],
  ["torch.BoolStorage", "bool"],
]);

const size = z.int().nonnegative();
const storageSchema = z.tuple([z.literal("storage"), z.instanceof(Global), z.string(), z.unknown(), size]);
// Compiled, since replay checks a tensor in each of thousands of files.
const descriptionSchema = z.compile(z.tuple([storageSchema, size, axes, axes], z.unknown()));

// The pickle holds no tensor's data, so even a large checkpoint's is a few megabytes.
const MAX_PICKLE_BYTES = 256_000_000;
// A stride of 0 repeats elements, so a few stored bytes can describe a tensor too large for memory.
const MAX_REPEATED_ELEMENTS = 1 << 24;

/** A file that `torch.save` wrote: a ZIP of one pickle and its tensors' storages. Nothing in it is executed. */
export class TorchFile {
  private readonly root: unknown;
  private readonly entries: Map<string, ZipEntry>;

  constructor(private readonly file: RangeFile) {
    if (!isZip(file)) throw new UserError(`${file.path} ${describeOther(file)}.`);
    // The top folder can have any name.
    this.entries = new Map(
      readZipDirectory(file).map((entry) => [entry.name.replace(/^[^/]*\//, ""), entry]),
    );
    if (this.entries.has("byteorder") && this.read("byteorder").toString() !== "little")
      throw new UserError(`${file.path} is big-endian. Load and save it again on a little-endian machine.`);
    try {
      this.root = readPickle(this.read("data.pkl"), { ofCall: meaningOf, ofPersistentId: (id) => id });
    } catch (error) {
      throw error instanceof PickleError ? file.damaged(error.message) : error;
    }
  }

  /** The value under these keys of nested dicts, the first of which may be an object's attributes, or undefined. */
  get(...keys: unknown[]): unknown {
    return keys.reduce(
      (value, key) => (value instanceof Map ? (value.get(key) as unknown) : undefined),
      this.root instanceof Call ? this.root.state : this.root,
    );
  }

  tensor(...keys: string[]): TensorView {
    const value = this.get(...keys);
    const name = keys.join(".");
    if (!(value instanceof TorchTensor))
      throw new UserError(
        `${this.file.path} has ${describeValue(value)} as ${name}, but a tensor is needed.`,
      );
    const { data } = descriptionSchema.safeParse(value.description);
    if (!data || data[2].length !== data[3].length)
      throw this.file.damaged(`${name} has no valid shape and strides`);
    const [[, type, key, , count], offset, shape, strides] = data;
    const dtype = STORAGE_DTYPES.get(type.name);
    if (!dtype) throw new UserError(`${this.file.path} stores ${name} as ${type.name}. Save it as float32.`);
    const entry = this.entry(`data/${key}`);
    if (offset + extent({ shape, strides }) > count || count * DTYPE_BYTES[dtype] > entry.size)
      throw this.file.damaged(`${name} reaches outside its storage`);
    if (elementCount(shape) > Math.max(count, MAX_REPEATED_ELEMENTS))
      throw this.file.damaged(`${name} has far more elements than its storage`);
    return { dtype, shape, strides, start: dataOffset(this.file, entry) + offset * DTYPE_BYTES[dtype] };
  }

  private read(name: string): Buffer {
    const entry = this.entry(name);
    if (entry.size > MAX_PICKLE_BYTES) throw this.file.damaged(`its ${name} has ${entry.size} bytes`);
    return this.file.read(dataOffset(this.file, entry), entry.size);
  }

  private entry(name: string): ZipEntry {
    const entry = this.entries.get(name);
    if (!entry) throw this.file.damaged(`it has no ${name}, which torch.save writes`);
    if (!entry.isCompressed) return entry;
    throw new UserError(`${this.file.path} has been compressed. Use the file as torch.save wrote it.`);
  }
}

function meaningOf(call: Call): unknown {
  const { callee, args } = call;
  if (!(callee instanceof Global) || !Array.isArray(args)) return call;
  switch (callee.name) {
    case "torch._utils._rebuild_tensor_v2":
      return new TorchTensor(args);
    case "torch._utils._rebuild_parameter":
    case "torch._utils._rebuild_parameter_with_state":
    case "torch.torch_version.TorchVersion":
      return args[0];
    case "collections.OrderedDict":
    case "collections.defaultdict":
      return new Map();
    default:
      return call;
  }
}

/** A pickled value in a few words, for a message. */
export function describeValue(value: unknown): string {
  if (value === undefined) return "nothing";
  if (value === null) return "None";
  if (typeof value === "string") return JSON.stringify(value.slice(0, 80));
  if (typeof value === "number" || typeof value === "bigint" || typeof value === "boolean")
    return String(value);
  if (Array.isArray(value)) return `a list of ${value.length}`;
  if (value instanceof TorchTensor) return "a tensor";
  const named = value instanceof Call ? value.callee : value;
  return named instanceof Global ? `a ${named.name}` : value instanceof Map ? "a dict" : "an object";
}

function describeOther(file: RangeFile): string {
  const start = file.read(0, Math.min(file.size, 200));
  if (start.subarray(0, 4).equals(Buffer.from([0x80, 0x02, 0x8a, 0x0a])))
    return "is in the format of PyTorch before 1.6. Load it and save it again";
  const guess = describeNonJson(start.toString());
  return /empty|LFS/.test(guess) ? guess : "is not a file that torch.save wrote. Check the path";
}
