import { countWhere } from "./collections";
import { endOfString, type RawJson } from "./formats/raw-json";
import { kindOfNamedValue } from "./secrets/named-values";
import { mayContainSecret, redactByRules } from "./secrets/rules";

/** A shorter known secret would match ordinary text. */
const MIN_KNOWN_LENGTH = 8;
/** JSON in a string in JSON, and so on. Deeper levels are redacted as plain text, which keeps the time linear. */
const MAX_JSON_LEVELS = 6;
/** Matches a secret that is unlikely to also be a word or number, and that needs no escaping in JSON. */
const DISTINCTIVE = /^(?=[!#-[\]-~]{8,512}$)(?=.*\d).*[a-z]/i;
const MAX_FOUND = 100;
const KNOWN_KIND = "own-secret";

/** Replaces keys, tokens and passwords with markers such as `[REDACTED:github-token]`. A second pass changes nothing. */
export class Redactor {
  /** How many markers of each kind have been written. */
  readonly counts = new Map<string, number>();
  private readonly known: RegExp | null;
  /** The kind of each secret in the current text. */
  private found = new Map<string, string>();

  /** `knownSecrets` are replaced wherever they occur, whatever they look like. */
  constructor(knownSecrets: string[]) {
    const spellings = knownSecrets
      .filter((secret) => secret.length >= MIN_KNOWN_LENGTH)
      .flatMap((secret) => [
        secret,
        JSON.stringify(secret).slice(1, -1),
        percentEncoded(secret),
        ...base64Spellings(secret),
      ])
      // Longest first, since one secret may start with another.
      .sort((a, b) => b.length - a.length)
      .map((secret) => secret.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    this.known = spellings.length > 0 ? new RegExp([...new Set(spellings)].join("|"), "g") : null;
  }

  /** Text that is a JSON object or array stays valid JSON. */
  text(text: string): string {
    return this.everywhere(() => this.redactText(text, 0));
  }

  /**
   * For related texts, such as a conversation's messages: a secret identified by its name in one text is also replaced
   * in the others. Null if they contain no secret.
   */
  across(texts: string[]): ((text: string) => string) | null {
    const counts = [...this.counts];
    this.found = new Map();
    const isClean = countWhere(texts, (text) => this.redactText(text, 0) !== text) === 0;
    const { found } = this;
    this.found = new Map();
    this.counts.clear();
    for (const [kind, count] of counts) this.counts.set(kind, count);
    return isClean ? null : (text) => this.replaceFound(this.text(text), found);
  }

  /** Redacts strings at any depth of JSON text. Numbers, spacing and strings without a secret keep their exact text. */
  json(json: RawJson): RawJson {
    return this.everywhere(() => this.redactJson(json, 0));
  }

  /** For a value that is shown apart from its field's name, which may be all that identifies it as a secret. */
  named(name: string, text: string): string {
    return this.everywhere(() => this.redactNamed(name, text, 0));
  }

  /** Counts a secret that the caller found, and returns its marker. */
  readonly mark = (kind: string, secret: string = ""): string => {
    if (this.found.size < MAX_FOUND && DISTINCTIVE.test(secret)) this.found.set(secret, kind);
    this.counts.set(kind, (this.counts.get(kind) ?? 0) + 1);
    return `[REDACTED:${kind}]`;
  };

  private everywhere(redact: () => string): string {
    if (this.found.size > 0) this.found = new Map();
    return this.replaceFound(redact(), this.found);
  }

  private replaceFound(text: string, found: Map<string, string>): string {
    let rest = text;
    for (const [secret, kind] of found) rest = rest.replaceAll(secret, () => this.mark(kind));
    return rest;
  }

  private needsScan(text: string): boolean {
    return mayContainSecret(text) || (this.known !== null && text.search(this.known) >= 0);
  }

  private redactText(text: string, level: number): string {
    if (text.length < MIN_KNOWN_LENGTH || !this.needsScan(text)) return text;
    if (level < MAX_JSON_LEVELS && isJsonContainer(text)) return this.redactJson(text, level + 1);
    const rest = this.known ? text.replace(this.known, () => this.mark(KNOWN_KIND)) : text;
    return redactByRules(rest, this.mark);
  }

  private redactNamed(name: string | null, text: string, level: number): string {
    const redacted = this.redactText(text, level);
    const kind = name === null || redacted !== text ? null : kindOfNamedValue(name, text, "literal");
    return kind === null ? redacted : this.mark(kind, text);
  }

  private redactJson(json: RawJson, level: number): RawJson {
    let redacted = "";
    let copied = 0;
    let name: string | null = null;
    let lastValue: string | null = null;
    for (let start = json.indexOf('"'), end = 0; start >= 0; start = json.indexOf('"', end)) {
      if (name !== null && /[\]}]/.test(json.slice(end, start))) name = null;
      end = endOfString(json, start);
      const inner = json.slice(start + 1, end - 1);
      const text = inner.includes("\\") ? String(JSON.parse(json.slice(start, end))) : inner;
      const isName = isBeforeColon(json, end);
      const changed = this.redactNamed(isName ? null : name, text, level);
      // A flag names the next item of its list, and `{"name": …, "value": …}` names its value. Kaggle's
      // credentials are `{"username": …, "key": …}`.
      if (isName && text === "key" && name === "username") name = "api_key";
      else if (isName && !(text === "value" && lastValue !== null)) name = text;
      else if (isName) name = lastValue;
      else if (/^--[\w-]{1,40}$/.test(text)) name = text;
      else if (name?.startsWith("--")) name = null;
      lastValue = !isName && /^(name|key)$/.test(name ?? "") ? text : null;
      if (changed === text) continue;
      redacted += json.slice(copied, start) + JSON.stringify(changed);
      copied = end;
    }
    return redacted + json.slice(copied);
  }
}

function percentEncoded(secret: string): string {
  // The round trip replaces lone surrogates, on which `encodeURIComponent` throws.
  return encodeURIComponent(Buffer.from(secret).toString());
}

/** What a secret looks like inside longer Base64, at each of the three alignments. */
function base64Spellings(secret: string): string[] {
  const bytes = Buffer.from(secret);
  return [0, 1, 2].map((offset) =>
    Buffer.concat([Buffer.alloc(offset), bytes])
      .toString("base64")
      // The characters at either end also depend on the neighbouring bytes.
      .slice(Math.ceil((4 * offset) / 3), Math.floor((4 * (offset + bytes.length)) / 3)),
  );
}

function isJsonContainer(text: string): boolean {
  if (!/^\s*[{[]/.test(text) || !/[}\]]/.test(text.trimEnd().slice(-1))) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function isBeforeColon(json: RawJson, from: number): boolean {
  let at = from;
  while (json.charCodeAt(at) <= 32) at++;
  return json[at] === ":";
}
