import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";

/** Where a path in a manifest or a receipt leads. One that was written on Windows has backslashes. */
export function listedPath(folder: string, listed: string): string {
  const resolved = (path: string): string => (isAbsolute(path) ? path : join(folder, path));
  const asWritten = resolved(listed);
  return listed.includes("\\") && !existsSync(asWritten) ? resolved(listed.replaceAll("\\", "/")) : asWritten;
}
