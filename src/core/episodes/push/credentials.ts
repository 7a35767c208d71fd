import { homedir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { UserError } from "../../../lib/errors";
import { shownText } from "../../../lib/formats/fields";
import { parseDocument } from "../../../lib/formats/json";
import { readText } from "../../../lib/io/plain-text";
import { parseWebUrl } from "../../../lib/urls";

/** From the environment and the file of `prime login`, and never from a workspace, which could then redirect the key. */
export interface Credentials {
  key: string | null;
  /** Where the key came from, to be shown in its place. */
  keySource: string | null;
  /** Ends in `/api/v1`. */
  api: string;
  frontEnd: string;
  team: string | null;
}

const configSchema = z.object({
  api_key: shownText,
  base_url: shownText,
  frontend_url: shownText,
  team_id: shownText,
});

export async function readCredentials(): Promise<Credentials> {
  const { env } = process;
  const parsed = parseDocument(
    await readText(join(homedir(), ".prime", "config.json")).catch(() => ""),
    configSchema,
  );
  const file = "value" in parsed ? parsed.value : null;
  const first = (...values: (string | null | undefined)[]): string | null =>
    values.map((value) => value?.trim()).find(Boolean) ?? null;

  const key = first(env.PRIME_API_KEY, file?.api_key);
  const keySource = key && (first(env.PRIME_API_KEY) ? "PRIME_API_KEY" : "~/.prime/config.json");
  if (key !== null && !/^[!-~]+$/.test(key))
    throw new UserError(
      `The key in ${keySource ?? ""} has a space or a letter beyond ASCII in it. Copy it again.`,
    );
  const base = parseWebUrl(
    first(env.PRIME_API_BASE_URL, env.PRIME_BASE_URL, file?.base_url) ?? "https://api.primeintellect.ai",
  );
  if (!base) {
    throw new UserError(
      "The address of Prime Intellect's API must start with http:// or https://. Check PRIME_API_BASE_URL, PRIME_BASE_URL and base_url in ~/.prime/config.json.",
    );
  }
  return {
    key,
    keySource,
    api: `${base.origin}${base.pathname.replace(/\/+$/, "").replace(/\/api\/v1$/, "")}/api/v1`,
    frontEnd: first(env.PRIME_FRONTEND_URL, file?.frontend_url) ?? "https://app.primeintellect.ai",
    team: first(env.PRIME_TEAM_ID, file?.team_id),
  };
}
