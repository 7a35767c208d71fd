import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import fc from "fast-check";
import { parquetReadObjects } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { afterEach, describe, expect, test, vi } from "vitest";
import { ROOT } from "../../scripts/lib/project";
import { readOwnSecrets } from "../../src/core/secrets/own-secrets";
import { Redactor } from "../../src/lib/secrets";
import { tempFolder, write } from "../support/files";

// Every key here is put together at run time, so that no scanner takes this file for a leak.
const random = (length: number) => "q7Zr2Kd9Vb4Nw8Ts".repeat(8).slice(0, length);
const HEX = "3f9a1c7e".repeat(5);
const UUID = "3e60c4c8-0e86-48b1-8601-9544227b8b43";
const GITHUB = "ghp" + `_${random(36)}`;
const PEM_LINE = (word: string) => `-----${word} RSA PRIVATE` + " KEY-----";
const PEM = [PEM_LINE("BEGIN"), random(64), `${random(60)}+/ab`, "Zw==", PEM_LINE("END")].join("\n");

/** The text around the secret, the secret, and its kind. */
const SECRETS: [string, string, string][] = [
  ["export OPENAI_API_KEY=§", "sk" + `-proj-${random(48)}`, "api-key"],
  ["key:\n§\nnext", "sk" + `-ant-api03-${random(80)}`, "anthropic-key"],
  ["the proxy takes §", "sk" + "-ourteamsharedproxykey2026", "api-key"],
  ["${KEY:-§}", "sk" + `-${random(48)}`, "api-key"],
  ["\x1b[32m§\x1b[0m", "hf" + `_${random(34)}`, "huggingface-token"],
  ["prime config set-api-key §", "pit" + `_${HEX}`, "prime-key"],
  ["git clone https://§@github.com/a/b", GITHUB, "github-token"],
  ["https://oauth2:§@gitlab.com/a/b", "glpat" + `-${random(20)}`, "gitlab-token"],
  ["the bot uses §.", "xoxb" + `-1234567890-1234567890-${random(24)}`, "slack-token"],
  ["POST https://§", "hooks.slack.com" + `/services/T0123ABCD/B0123ABCD/${random(24)}`, "slack-webhook"],
  ["aws_access_key_id = §", "AKIA" + random(16).toUpperCase(), "aws-key"],
  ["aws_secret_access_key = §\n", `${random(20)}/${random(19)}`, "api-key"],
  ["?key=§&q=1", "AIza" + random(35), "google-key"],
  ["session §", ["eyJ" + random(20), "eyJ" + random(30), random(43)].join("."), "jwt"],
  ["$ cat id_rsa\n§\n$ ls", PEM, "private-key"],
  ["§\n[output cut]", PEM.split("\n").slice(0, 3).join("\n"), "private-key"],
  ["postgres://app:§@db.internal:5432/main", "hunter2", "password"],
  ["redis://:§@cache:6379", "p@ss%2Fw0rd!", "password"],
  ["machine api.wandb.ai\n  login user\n  password §\n", HEX, "password"],
  ["machine nas login kim password §", "tangerine", "password"],
  ["curl -s -u kim:§ https://a.test", "tangerine", "password"],
  ["curl -H 'Authorization: Bearer §'", HEX, "token"],
  ["Authorization: Basic §", `${random(22)}==`, "token"],
  ["Cookie: §\nHost: a", `sid=${random(32)}; theme=dark`, "cookie"],
  ["WANDB_API_KEY=§", HEX, "api-key"],
  ["wandb login §", HEX, "token"],
  ["wandb login --relogin --host https://wandb.a.test §", HEX, "token"],
  ["redis-cli -h cache -a § ping", "Xk2v9Qp4z", "password"],
  ["    client-key-data: §\n", btoa(PEM), "private-key"],
  ["PGPASSWORD=§ psql", "hunter22", "password"],
  ['connect(password="§")', "Summer2024!", "password"],
  ["password: §", "GDvwlMxsewymCjbq", "password"],
  ["  db_password: §\n", "Xk2v9Qp4z", "password"],
  ["{'judge_api_key': '§'}", UUID, "api-key"],
  ['os.environ["SERPER_KEY"] = "§"', HEX, "api-key"],
  ['api_key: str = "§"', random(24), "api-key"],
  ["vllm serve --api-key § --port 1", random(24), "api-key"],
  ['os.environ.setdefault("WANDB_API_KEY", "§")', HEX, "api-key"],
  ['["vllm","--api-key","§","--model","Qwen3-4B-2507"]', HEX, "api-key"],
  ['{"name":"OPENAI_API_KEY","value":"§"}', HEX, "api-key"],
  ["OPENAI_API_KEY_2=§", HEX, "api-key"],
  ["git clone https://§@github.com/a/b", HEX, "password"],
  ["postgres://app:§@db/main", "Xk9/fQ2mZ7pLw", "password"],
  ["DB_PASSWORD=§\nDB_USER=app", "Xk9fQ2mZ7&pLw83Jd", "password"],
  ["     1\tmachine api.wandb.ai\n     2\t  login user\n     3\t  password §\n", HEX, "password"],
  ["id_rsa:1:§", PEM.split("\n").slice(0, 2).join("\nid_rsa:2:"), "private-key"],
  ["- name: API_KEY\n  value: §\n", HEX, "api-key"],
  ["ENV API_KEY §\n", HEX, "api-key"],
  ["<password>§</password>", "Xk2v9Qp4z", "password"],
  ['wandb.login(key="§")', HEX, "api-key"],
  ['{"username":"ada","key":"§"}', HEX, "api-key"],
  ['$ cat kaggle.json\n{\n  "username": "ada",\n  "key": "§"\n}', HEX, "api-key"],
  ["https://a.test/v1?key=§&q=1", HEX, "api-key"],
  ["mysql -u app -p§ main", "Xk2v9Qp4z", "password"],
  ["sshpass -p § ssh nas", "tangerine", "password"],
  ["HF_TOKEN=§\0HOME=/root", HEX, "token"],
  ["http://localhost:8888/?token=§", HEX, "token"],
];

describe.each(SECRETS)("in %j", (around, secret, kind) => {
  const before = around.replace("§", () => secret);
  const after = around.replace("§", `[REDACTED:${kind}]`);

  test(`the ${kind} is replaced, and counted once`, () => {
    const redactor = new Redactor([]);
    expect(redactor.text(before)).toBe(after);
    expect(redactor.text(after)).toBe(after);
    expect([...redactor.counts]).toEqual([[kind, 1]]);
  });

  test("also inside JSON, whether that is whole or quoted in prose", () => {
    const nested = (text: string) => JSON.stringify({ arguments: JSON.stringify({ command: text }) });
    const quoted = (text: string) => `The tool gave ${JSON.stringify({ output: text })}`;
    expect(new Redactor([]).text(nested(before))).toBe(nested(after));
    expect(new Redactor([]).json(nested(before))).toBe(nested(after));
    expect(new Redactor([]).text(quoted(before))).toBe(quoted(after));
  });
});

test.each([
  "password = get_password()",
  `client-certificate-data: ${btoa(`-----BEGIN CERTIFICATE-----\n${random(64)}`)}`,
  "password = hashed2",
  "token = self.oauth2_token",
  "secret = b64decode(x)",
  "api_key = os.environ['OPENAI_API_KEY']",
  "password: Optional[str] = None",
  "password: Base64Str",
  "def sign(private_key: ed25519.Ed25519PrivateKey, signing_key: X25519PrivateKey):",
  "password = this.hashedPassword || userInputPwd",
  "apiKey: defaultOpenAIApiKey,",
  "const accessToken = base64EncodedToken;",
  'api_key="YOUR_API_KEY"',
  'api_key="EMPTY"',
  'api_key="token-abc123"',
  'password="password123"',
  '{"username": "john", "password": "securePass123"}',
  '{"password": "Enter 8 or more characters"}',
  '{"api_key_var":"EXAMPLE_API_KEY_NUMBER_1","eos_token":"<|im_end|>","secret":"giraffe"}',
  `{"next_page_token":"${random(32)}","key":"${HEX}","cache_key":"${HEX}"}`,
  "API_KEY=${OPENAI_API_KEY}",
  "DB_PASSWORD=$PG_PASS2",
  "PWD=/home/user1/src",
  "SECRET_KEY=/run/secrets/key1",
  `GPG_KEY=${HEX.toUpperCase()}`,
  "Bearer YOUR_TOKEN_GOES_HERE_PLEASE",
  'f"Bearer {token}"',
  "sk" + `-${"x".repeat(48)}`,
  "AKIA" + "IOSFODNN7EXAMPLE",
  "task-selection-for-2026-and-later-years",
  "sk-learn-compatible-estimators-v2",
  `commit ${HEX} of run ${UUID}`,
  "postgres://user:password@localhost/db",
  "postgres://postgres:postgres@db/app",
  "mysql://{user}:{password}@{host}/db",
  "http://localhost:8000?to=kim@a.test",
  "curl -O https://a.test/b; docker run -u 1000:1001 app",
  "ssh://git@github.com:22/a/b",
  "mysql -u app -p main",
  "https://a.test/sheet?key=quarterly-report-of-the-sales-team",
  `docker://python:3.11-slim@sha256:${HEX}`,
  "https://cdn.test:8443/npm/left-pad@1.3.0",
  `{"token":"0x${HEX}","access_key":"employee_id_1"}`,
  'names = ["OPENAI_API_KEY", "S3_BUCKET_2", "api_key", "model_v2_name"]',
  "the default password should be changed on each machine and password rules apply",
  `if line == "${PEM_LINE("BEGIN")}":`,
  `data:image/png;base64,${random(40)}/AKIA${random(16).toUpperCase()}/${random(40)}`,
  `gAAAA${random(40)}-sk-${random(40)}`,
])("%s stays", (text) => {
  expect(new Redactor([]).text(text)).toBe(text);
});

test("a secret that its name gives away is replaced wherever else the text has it", () => {
  const said = (key: string) => JSON.stringify([`./login ${key}`, `SERPER_KEY=${key}`]);
  const redactor = new Redactor([]);
  expect(redactor.json(said(HEX))).toBe(said("[REDACTED:api-key]"));
  expect(redactor.text(`commit ${HEX}`)).toBe(`commit ${HEX}`);
  expect(redactor.across([`SERPER_KEY=${HEX}`])!(`./login ${HEX}`)).toBe("./login [REDACTED:api-key]");
});

test("values under a secret's name are replaced at any depth", () => {
  const make = (key: string, token: string, password: string) => ({
    env_args: { judge_api_key: key, api_keys: [key], max_tokens: 512, tokenizer: "Qwen3-4B-2507" },
    headers: { "X-Api-Key": key, Authorization: `Bearer ${token}`, Accept: "application/json" },
    calls: [
      { arguments: `{ "n": 1.0, "id": 12345678901234567890, "password": ${JSON.stringify(password)} }` },
    ],
  });
  const before = make(HEX, HEX, 'a1"b2\\c3');
  const after = make("[REDACTED:api-key]", "[REDACTED:token]", "[REDACTED:password]");
  const redactor = new Redactor([]);
  expect(redactor.json(JSON.stringify(before, null, 1))).toBe(JSON.stringify(after, null, 1));
  expect(Object.fromEntries(redactor.counts)).toEqual({ "api-key": 3, token: 1, password: 1 });
});

test("a known secret is replaced whatever it looks like, also when escaped", () => {
  const secret = 'plain "words"/é';
  const redactor = new Redactor([secret, "short"]);
  const text = `short ${secret} ${encodeURIComponent(secret)} ${JSON.stringify(secret)}`;
  expect(redactor.text(text)).toBe(
    'short [REDACTED:own-secret] [REDACTED:own-secret] "[REDACTED:own-secret]"',
  );
  expect(redactor.json('["plain \\"words\\"\\/\\u00e9"]')).toBe('["[REDACTED:own-secret]"]');
});

test("redacted JSON keeps its structure, and all but its strings", () => {
  const piece = fc.constantFrom(
    GITHUB,
    PEM,
    HEX,
    "api_key",
    "password",
    "=",
    ": ",
    '"',
    "\\",
    "\n",
    " ",
    "{",
  );
  const text = fc.array(piece, { maxLength: 6 }).map((pieces) => pieces.join(""));
  const name = fc.constantFrom("api_key", "password", "content");
  const json = fc.dictionary(name, fc.oneof(text, fc.array(text), fc.dictionary(name, text), fc.integer()));
  fc.assert(
    fc.property(json, (value) => {
      const redactor = new Redactor([]);
      const skeleton = (json: string) => JSON.parse(json, (_, one) => (typeof one === "string" ? "" : one));
      const json = JSON.stringify(value);
      expect(skeleton(redactor.json(json))).toEqual(skeleton(json));
      expect(redactor.text(json)).toBe(redactor.json(json));
    }),
  );
});

test.each([
  ...["sk-", " sk-a", " eyJaaaaaaaaaaaa.", "token=", 'token="', "key ", "a_key", "://a:", "://", "\\", " "],
  ...[
    "mysql ",
    "docker login ",
    "name: A",
    "<a",
    "<a>",
    "ENV a",
    '"A_KEY",',
    "\nA_PASS=",
    "://a:a/",
    "machine a.b\n1:",
  ],
  ...[
    "curl ",
    "curl -u ",
    "machine a.b ",
    "bearer ",
    "cookie: a",
    "a",
    "a1",
    "[",
    '"',
    `${PEM_LINE("BEGIN")}\n`,
  ],
])("2 MB of %j take linear time", (unit) => {
  const run = unit.repeat(2e6 / unit.length);
  const started = performance.now();
  for (const start of ["token=", " sk-", PEM_LINE("BEGIN")]) new Redactor([HEX]).text(start + run);
  // Quadratic time would be hours.
  expect(performance.now() - started).toBeLessThan(20_000);
});

describe("the user's own secrets", () => {
  afterEach(() => void vi.unstubAllEnvs());

  test("come from the files of Prime and the Hub, and from variables with a secret's name", async () => {
    const home = tempFolder();
    write(join(home, ".prime", "config.json"), '{"api_key": "primeconfigured"}');
    write(join(home, ".prime", "environments", "work.json"), '{"api_key": "primecontext"}');
    write(join(home, ".prime", "environments", "broken.json"), "{");
    write(join(home, "hub", "token"), "hubcurrent\n");
    write(join(home, "hub", "stored_tokens"), "[other]\nhf_token = hubstored\n");
    const secret = { PRIME_API_KEY: "primevariable", JUDGE_API_KEY: HEX, SMTP_PASSWORD: "Summer2024!" };
    const harmless = {
      OPENAI_API_KEY: "dummy-key",
      POSTGRES_PASSWORD: "postgres",
      TOKENIZERS_PARALLELISM: "false",
      SSH_AUTH_SOCK: "/tmp/ssh-X1b2c3/agent.1",
      GIT_COMMIT: "7e3f9a1c".repeat(5),
    };
    const variables = { HOME: home, USERPROFILE: home, HF_HOME: join(home, "hub"), ...secret, ...harmless };
    for (const name of Object.keys(process.env)) vi.stubEnv(name, undefined);
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
    const inFiles = ["primeconfigured", "primecontext", "hubcurrent", "hubstored"];
    expect((await readOwnSecrets()).sort()).toEqual([...inFiles, ...Object.values(secret)].sort());
  });
});

const SAMPLES = join(ROOT, "..", "shared", "samples");

async function valuesIn(file: string): Promise<unknown[]> {
  const bytes = readFileSync(file);
  if (file.endsWith(".parquet"))
    return parquetReadObjects({ file: new Uint8Array(bytes).buffer, compressors });
  // Text that is JSON is decoded by the redactor itself.
  const text = (file.endsWith(".gz") ? gunzipSync(bytes) : bytes).toString();
  return file.includes(".jsonl") ? text.split("\n") : [text];
}

test.skipIf(!existsSync(SAMPLES))(
  "nothing in the real samples, which hold no secret, is replaced",
  async () => {
    const files = readdirSync(SAMPLES, { recursive: true, encoding: "utf8" })
      .map((name) => join(SAMPLES, name))
      .filter((file) => /[\\/]real[\\/]/.test(file) && statSync(file).isFile());
    expect(files.length).toBeGreaterThan(100);
    for (const file of files) {
      const redactor = new Redactor([]);
      redactor.json(
        JSON.stringify(await valuesIn(file), (_, one) => (typeof one === "bigint" ? String(one) : one)),
      );
      expect([...redactor.counts], file).toEqual([]);
    }
  },
);

test.each(["", "a", "ab"])("a known secret is replaced inside Base64, after %j", (before) => {
  const redacted = new Redactor([HEX]).text(btoa(`${before}${HEX}\n`));
  expect(redacted).toMatch(/^[\w+/]{0,3}\[REDACTED:own-secret\][\w+/=]{0,6}$/);
});
