import { kindOfNamedValue } from "./named-values";
import { isPlaceholder, hasPlaceholderText, looksRandom } from "./placeholders";
import { TOKEN_FORMATS } from "./token-formats";

/**
 * Finds secrets in plain text, which may contain escaped JSON or code. A match never includes a quotation mark or half
 * an escape. To keep the time linear, each pattern starts at a keyword, and each unbounded run either ends the match or
 * cannot contain another start.
 */

interface Rule {
  /** The group `secret` is what is replaced, and must end the match. */
  pattern: RegExp;
  /** Null leaves the match as it is. */
  kindOf: (secret: string, groups: Partial<Record<string, string>>) => string | null;
}

/** The start of a word, also after `\n`, `%3D`, a colour code or the `:-` of a shell default. */
const WORD_START = String.raw`(?:^|[^\w-]|\\[nrt]|\\u[\da-fA-F]{4}|%[\dA-F]{2}|\[[\d;]{0,12}m|:-)`;
const QUOTE = String.raw`\\{0,7}["'\x60]`;
const GAP = String.raw`(?:\s|\\{1,4}[nrt]){1,40}`;
/** The same, with the line's number or file that `cat -n` and `grep` put before it. */
const LINE_GAP = String.raw`${GAP}(?:(?:[\w./-]{1,80}[:-])?\d{1,6}(?:[:→-]|\t|\\{1,4}t) {0,8})?`;
const BARE_VALUE = String.raw`[^\s\0"'\x60\\,;&|<>(){}[\]]+`;
const QUOTED_VALUE = String.raw`[^\s"'\x60\\]+`;
/** Such as `self.key2` or `Ed25519PrivateKey`. */
const NAME_IN_CODE =
  /^[A-Za-z_]+\d{0,5}\.[A-Za-z_]|(?:Key|Token|Secret|Password|_key|_token|_secret|_password)\d?$/;
const NAME_ENDING = String.raw`(?:key|token|secret|pass(?:word|wd|phrase)?|pwd|auth(?:orization)?)(?:_\d{1,3})?`;
const PREFIXES = TOKEN_FORMATS.map(({ prefix }) => prefix).join("|");

const FORMATS = TOKEN_FORMATS.map((format) => ({ ...format, start: new RegExp(`^${format.prefix}`) }));

/** In contexts that cannot be code, a long run of letters and digits also counts, since some keys are chosen by people. */
function looksLikeKey(text: string): boolean {
  return looksRandom(text) || (/[A-Za-z\d]{20}/.test(text) && /\d/.test(text));
}

const token: Rule = {
  pattern: new RegExp(
    `(?<secret>${TOKEN_FORMATS.map(({ prefix, rest }) => `${prefix}(?<=${WORD_START}${prefix})${rest}`).join("|")})`,
    "g",
  ),
  kindOf(secret) {
    const format = FORMATS.find(({ start }) => start.test(secret));
    if (!format || hasPlaceholderText(secret) || (format.mustLookRandom && !looksLikeKey(secret)))
      return null;
    return format.kind;
  },
};

const privateKey: Rule = {
  // The end line is optional, since tool output is often truncated.
  pattern: new RegExp(
    String.raw`(?<secret>-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----` +
      String.raw`(?:${GAP}(?:Proc-Type|DEK-Info|Version|Comment): [\w ,.-]{1,80}){0,3}` +
      String.raw`(?:(?:${LINE_GAP})?(?:[A-Za-z\d+/=]|\\/){16,4096}){1,400}` +
      String.raw`(?:(?:${GAP}[A-Za-z\d+/=]{1,15}){0,3}(?:${GAP}|→)?-----END [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?)`,
    "g",
  ),
  kindOf: (secret) => (looksRandom(secret) || /[A-Za-z\d+/]{60}/.test(secret) ? "private-key" : null),
};

/** A whole key file in Base64, as in a kubeconfig or a Kubernetes secret. A certificate starts the same way. */
const encodedPrivateKey: Rule = {
  pattern: /(?<secret>LS0tLS1CRUdJTi[A-Za-z\d+/]{50}[A-Za-z\d+/]*={0,2})/g,
  kindOf: (secret) => (atob(secret.slice(0, 64)).includes("PRIVATE KEY") ? "private-key" : null),
};

function loginPassword(secret: string, { user }: Partial<Record<string, string>>): string | null {
  return secret.length < 4 || secret === user || isPlaceholder(secret) ? null : "password";
}

const addressPassword: Rule = {
  // In `docker://python:3.11@sha256:…`, what follows the colon is a tag.
  pattern: /:\/\/(?<user>[^\s:/?#"'`\\[\]]{0,128}):(?<secret>[^\s/"'`\\]{1,512})(?=@(?!sha256:)[\w[${])/g,
  // In `http://host:8000?to=a@b.c`, what follows the colon is a port.
  kindOf: (secret, groups) => (/^\d+[?#,;]/.test(secret) ? null : loginPassword(secret, groups)),
};

/** A generated password whose slash was not escaped, or a token in place of the user's name. */
const addressToken: Rule = {
  pattern:
    /:\/\/(?:[\w.-]{1,128}:(?!\d+\/))?(?<secret>(?<=:)[\w+=-]{0,64}\/[\w+=/-]{0,64}|[\w-]{20,256})(?=@(?!sha256:)\w)/g,
  kindOf: (secret) => (looksRandom(secret) && !isPlaceholder(secret) ? "password" : null),
};

const netrcPassword: Rule = {
  pattern: new RegExp(
    String.raw`(?:machine${GAP}[\w.:-]{1,253}(?=${LINE_GAP}login)|machine${GAP}[\w-]{1,63}\.[\w.:-]{1,190}|default(?<=(?:^|\n|\\n)default)(?=${GAP}login))` +
      String.raw`(?:${LINE_GAP}login${GAP}(?<user>[^\s\\]{1,128}))?${LINE_GAP}password${GAP}(?<secret>${QUOTED_VALUE})`,
    "g",
  ),
  kindOf: loginPassword,
};

const curlPassword: Rule = {
  pattern: new RegExp(
    String.raw` (?:-u|--user)[ =]?(?:${QUOTE})?(?<user>[\w.@+-]{1,128}):(?<=curl (?:[^\n|;]|\\\n){1,300})(?<secret>${QUOTED_VALUE})`,
    "g",
  ),
  kindOf: loginPassword,
};

const commandPassword: Rule = {
  pattern: new RegExp(
    String.raw`(?:sshpass -p ?|docker login [^\n|;]{0,100}?(?<= )-p |redis-cli [^\n|;]{0,100}?(?<= )-a |mysql(?:dump)? [^\n|;]{0,100}?(?<= )-p)(?:${QUOTE})?(?<secret>${QUOTED_VALUE})`,
    "g",
  ),
  kindOf: loginPassword,
};

/** Places where the bare word `key`, or a signature, is a credential. In kaggle.json, it follows `username`. */
const bareKey: Rule = {
  pattern: new RegExp(
    String.raw`(?:wandb\.login\((?:key ?= ?)?${QUOTE}|username${QUOTE}: ?${QUOTE}[\w.-]{1,64}${QUOTE},(?:${GAP})?${QUOTE}key${QUOTE}: ?${QUOTE}|` +
      String.raw`[?&](?:key|sig|X-Amz-Signature|X-Goog-Signature)=)(?<secret>[\w%+/-]{24,512})`,
    "g",
  ),
  kindOf: (secret) => (looksRandom(secret) && !isPlaceholder(secret) ? "api-key" : null),
};

const authorization: Rule = {
  pattern: new RegExp(
    String.raw`(?:bearer|authorization(?:${QUOTE})?\]? ?[:=,] ?(?:${QUOTE})?(?:basic|token)|^basic|^token|wandb login(?: --[a-z-]{1,20}(?:[ =]https?:[\w./:-]{1,200})?){0,4}) (?<secret>[\w.~+/-]+={0,2})`,
    "gi",
  ),
  kindOf: (secret) =>
    secret.length >= 12 && looksLikeKey(secret) && !isPlaceholder(secret) ? "token" : null,
};

const cookie: Rule = {
  pattern: /cookie: (?<secret>[\w.-]{1,80}=[^\r\n"'`\\]+)/gi,
  kindOf: (secret) => kindOfNamedValue("cookie", secret, "literal"),
};

/** `"NAME", "value"` in a call or a list of arguments, and `"name": "NAME", "value": "value"`. */
const nameThenValue: Rule = {
  pattern: new RegExp(
    String.raw`(?:${NAME_ENDING})(?<=${QUOTE}(?<name>--[\w-]{1,40}|[A-Z][A-Z\d_]{1,60}))${QUOTE},(?:${GAP})?` +
      String.raw`(?:${QUOTE}value${QUOTE}: ?)?${QUOTE}(?<secret>${QUOTED_VALUE})`,
    "gi",
  ),
  // In a list of names, the next item is another name, not a value.
  kindOf: (secret, { name = "" }) =>
    /^--|^[A-Z\d_]+$/.test(name) && looksRandom(secret) ? kindOfNamedValue(name, secret, "literal") : null,
};

/** Kubernetes' `name: NAME` above `value: value`, Docker's `ENV NAME value`, and `<name>value</name>`. */
const labelled: Rule = {
  pattern: new RegExp(
    String.raw`(?:name: (?=[A-Z\d_]{1,60}${GAP}value: )|ENV |<(?=[\w-]{1,60}>[^\s<]{1,256}<\/))(?<name>[\w-]{1,60})` +
      String.raw`(?:${GAP}value: | |>)(?:${QUOTE})?(?<secret>[^\s"'\x60\\<]+)`,
    "g",
  ),
  kindOf: (secret, { name = "" }) => kindOfNamedValue(name, secret, "literal"),
};

/** In an env file, a password runs to the end of its line, whatever symbols it contains. */
const variableLine: Rule = {
  pattern:
    /PASS(?:WORD|WD)?=(?<=(?:^|["\n]|\\n|export )(?<name>[A-Z\d_]{1,60})=)(?<secret>[^\s"'`\\]{1,256})(?=$|[\r\n"]|\\+[rn"])/g,
  kindOf: (secret, { name = "" }) => kindOfNamedValue(name, secret, "literal"),
};

/** `name = "value"`, `"name": "value"`, `NAME=value`, `name: value`, `name: str = "value"` and `--name value`. */
const setting: Rule = {
  pattern: new RegExp(
    String.raw`(?:${NAME_ENDING})(?=[\\"'\x60 \t:=])(?<=(?<name>[\w.-]{1,60}))` +
      String.raw`(?<sign>(?:${QUOTE}\]?|: ?str(?:ing)?)?[ \t]{0,20}(?::=|=>|[:=])[ \t]{0,20}|(?<=--[\w-]{1,40}) )` +
      String.raw`(?<quote>b?${QUOTE})?(?<secret>(?<=["'\x60])${QUOTED_VALUE}|${BARE_VALUE})(?=(?<next>[([]?))`,
    "gi",
  ),
  kindOf(secret, { name = "", sign, quote, next }) {
    if (quote) return kindOfNamedValue(name, secret, "literal");
    if (next || NAME_IN_CODE.test(secret)) return null;
    const isShell = name.startsWith("--") || (sign === "=" && /[A-Z]{3}$/.test(name));
    return kindOfNamedValue(name, secret, isShell ? "literal" : "bare");
  },
};

/** The more specific rules come first, so they choose the marker's name. */
const RULES = [
  privateKey,
  encodedPrivateKey,
  token,
  addressPassword,
  addressToken,
  netrcPassword,
  curlPassword,
  commandPassword,
  bareKey,
  authorization,
  cookie,
  nameThenValue,
  labelled,
  variableLine,
  setting,
];

const ANY_PREFIX = new RegExp(PREFIXES);
const ANY_KEYWORD =
  /key|token|secret|pass|pwd|auth|bearer|basic |cookie|credential|wandb.login|curl |mysql|redis-cli|docker login|LS0tLS1CRUdJTi|:\/\/|\\\//i;

/** False only if no rule can match, and no member of JSON in this text has a secret's name. */
export function mayContainSecret(text: string): boolean {
  return ANY_KEYWORD.test(text) || ANY_PREFIX.test(text);
}

export function redactByRules(text: string, mark: (kind: string, secret: string) => string): string {
  return RULES.reduce((rest, rule) => applyRule(rule, rest, mark), text);
}

function applyRule(
  { pattern, kindOf }: Rule,
  text: string,
  mark: (kind: string, secret: string) => string,
): string {
  let redacted = "";
  let copied = 0;
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const groups = match.groups ?? {};
    const secret = groups.secret ?? "";
    const kind = kindOf(secret, groups);
    if (kind === null) continue;
    redacted += text.slice(copied, pattern.lastIndex - secret.length) + mark(kind, secret);
    copied = pattern.lastIndex;
  }
  return redacted + text.slice(copied);
}
