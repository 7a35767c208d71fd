import * as z from "zod";
import type { RecordFormat } from "./record-format";

const COMPILE_FROM_RECORDS = 500;

const schemas = new WeakMap<RecordFormat, { schema: z.ZodType; records: number }>();

/** The schema for one more record. Compiling it only pays off after several hundred records, counted across files. */
export function schemaOf(format: RecordFormat): z.ZodType {
  const use = schemas.get(format) ?? { schema: format.schema, records: 0 };
  if (use.records++ === 0) schemas.set(format, use);
  if (use.records === COMPILE_FROM_RECORDS) use.schema = z.compile(format.schema);
  return use.schema;
}
