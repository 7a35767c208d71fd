/** The only kind of address that is ever fetched or opened. Null for anything else. */
export function parseWebUrl(text: string, base?: URL): URL | null {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : null;
  return url?.protocol === "http:" || url?.protocol === "https:" ? url : null;
}

/** An address without its credentials and query, which can hold secrets, for messages. */
export function displayUrl(url: URL): string {
  return `${url.origin}${url.pathname}`;
}
