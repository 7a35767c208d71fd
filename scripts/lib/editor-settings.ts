import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { applyEdits, modify } from "jsonc-parser";

/** Leaves whatever else the user has put in the file. */
export function updateSettings(file: string, settings: Record<string, unknown>): void {
  const options = { formattingOptions: { insertSpaces: true, tabSize: 2 } };
  let text = existsSync(file) ? readFileSync(file, "utf8") : "{}";
  for (const [key, value] of Object.entries(settings))
    text = applyEdits(text, modify(text, [key], value, options));
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}
