/** Text that looks like a secret. Only its kind is ever reported, since a preview goes to terminals and logs. */

const KINDS: Record<string, RegExp> = {
  "an API key (sk-…)": /sk-(?<=(?:^|[^\w-]|\\[nrt])sk-)(?=[\w-]*\d)[\w-]{20}/,
  "a Hugging Face token": /hf_[A-Za-z0-9]{30}/,
  "a GitHub token": /gh[pousr]_[A-Za-z0-9]{30}|github_pat_\w{30}/,
  "a Prime Intellect key": /pit_[A-Za-z0-9]{30}/,
  "a cloud access key": /AKIA[0-9A-Z]{16}(?![A-Za-z0-9+/])|AIza[\w-]{35}(?![\w+/-])/,
  "a private key": /PRIVATE KEY-----/,
  "a bearer token": /Bearer (?=[\w.~+/-]*\d)[\w.~+/-]{20}/,
  "a key or password in a setting":
    /(?:api[_-]?key|secret(?:_access_key)?|password|_token)\\?["']? ?[:=] ?\\?["']?(?=[\w+/-]*\d)[\w+/-]{16}/i,
};

export function keyLikeKinds(text: string, ownKey: string | null): string[] {
  const kinds = Object.entries(KINDS).flatMap(([kind, pattern]) => (pattern.test(text) ? kind : []));
  return ownKey !== null && ownKey.length >= 8 && text.includes(ownKey)
    ? ["your Prime Intellect key", ...kinds]
    : kinds;
}
