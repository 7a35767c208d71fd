/**
 * Takes JSON text apart and puts it together again without decoding it, so every number keeps its digits. The parts
 * are slices of the text, which matters at 80 MB a line: the libraries that keep digits build each string anew.
 */

/** The text of one JSON value. */
export type RawJson = string;

const QUOTE = 34;
const BACKSLASH = 92;
const STRUCTURE = /["{}[\]]/g;
const SCALAR_END = /[\s,\]}]|$/g;
const VALUE_START = /[^\s,:]|$/g;

/** An object's members, and none for any other value. Of text that is cut short, those that have begun. */
export function membersOf(json: RawJson | undefined): Map<string, RawJson> {
  const parts = json?.startsWith("{") ? partsOf(json) : [];
  const members = new Map<string, RawJson>();
  for (let at = 0; at + 1 < parts.length; at += 2) {
    const key = parts[at] ?? "";
    members.set(key.includes("\\") ? String(JSON.parse(key)) : key.slice(1, -1), parts[at + 1] ?? "");
  }
  return members;
}

/** An array's items, and none for any other value. */
export function itemsOf(json: RawJson | undefined): RawJson[] {
  return json?.startsWith("[") ? partsOf(json) : [];
}

/** Joined with `+`, which copies nothing until the text is used. */
export function rawObject(members: Iterable<readonly [string, RawJson]>): RawJson {
  return `{${commaSeparated(Array.from(members, ([key, value]) => `${JSON.stringify(key)}:${value}`))}}`;
}

export function rawArray(items: RawJson[]): RawJson {
  return `[${commaSeparated(items)}]`;
}

/** The same text if there is nothing at the path, or if `change` leaves it. */
export function changeAt(
  json: RawJson,
  [key, ...rest]: string[],
  change: (value: RawJson) => RawJson,
): RawJson {
  if (key === undefined) return change(json);
  const members = membersOf(json);
  const before = members.get(key);
  const after = before === undefined ? undefined : changeAt(before, rest, change);
  return after === undefined || after === before ? json : rawObject(members.set(key, after));
}

/** Null, or an object or array with nothing in it. */
export function isEmpty(json: RawJson | undefined): json is undefined {
  return json === undefined || /^(null|\{\s*\}|\[\s*\])$/.test(json);
}

function commaSeparated(parts: string[]): string {
  return parts.reduce((text, part, at) => (at === 0 ? part : `${text},${part}`), "");
}

function partsOf(json: RawJson): RawJson[] {
  const parts: RawJson[] = [];
  for (let at = find(VALUE_START, json, 1); at < json.length && !"]}".includes(json.charAt(at));) {
    const end = endOfValue(json, at);
    parts.push(json.slice(at, end));
    at = find(VALUE_START, json, end);
  }
  return parts;
}

function endOfValue(json: string, start: number): number {
  if (!'"{['.includes(json.charAt(start))) return find(SCALAR_END, json, start);
  let depth = 0;
  for (let at = start; at < json.length; at = find(STRUCTURE, json, at)) {
    if (json.charCodeAt(at) === QUOTE) at = endOfString(json, at);
    else depth += "{[".includes(json.charAt(at++)) ? 1 : -1;
    if (depth === 0) return at;
  }
  return json.length;
}

function endOfString(json: string, start: number): number {
  for (let quote = json.indexOf('"', start + 1); quote >= 0; quote = json.indexOf('"', quote + 1)) {
    let slashes = 0;
    while (json.charCodeAt(quote - 1 - slashes) === BACKSLASH) slashes++;
    if (slashes % 2 === 0) return quote + 1;
  }
  return json.length;
}

function find(pattern: RegExp, json: string, from: number): number {
  pattern.lastIndex = from;
  return pattern.exec(json)?.index ?? json.length;
}
