import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import {
  createMessageConnection,
  StreamMessageReader,
  StreamMessageWriter,
} from "vscode-languageserver/node";
import { CLI } from "../../scripts/lib/project";
import { rollscope } from "../support/cli";
import { copyRun, editJson, editLines, GENERATED, tempFolder, write } from "../support/files";
import { expected, pythonJson } from "../support/replay";

const uriOf = (path: string) => pathToFileURL(path).href;

function failingG2(gain = 0.121) {
  const json = expected("g2");
  return pythonJson({
    ...json,
    verdict: "FAIL",
    checks: { ...json.checks, legal_gain_ge015: false },
    legal: { ...json.legal, gain },
  });
}

const klRows = (kl: number | string) =>
  Array.from(
    { length: 60 },
    (_, at) => `{'loss': 0.1, 'reward': 0.5, 'kl': ${kl}, 'step': ${at + 1}}\n`,
  ).join("");
const WATCHING = { workspace: { didChangeWatchedFiles: { dynamicRegistration: true } } };

/** A client with no capabilities at all, unless it is given some. */
async function connect(root: string, parameters: object = {}) {
  const child = spawn(process.execPath, [CLI, "lsp", "--stdio"]);
  onTestFinished(() => void child.kill());
  const connection = createMessageConnection(
    new StreamMessageReader(child.stdout),
    new StreamMessageWriter(child.stdin),
  );
  const diagnostics = new Map<string, any[]>();
  connection.onNotification(
    "textDocument/publishDiagnostics",
    (sent: any) => void diagnostics.set(fileURLToPath(sent.uri), sent.diagnostics),
  );
  connection.onRequest("client/registerCapability", () => null);
  connection.listen();
  await connection.sendRequest("initialize", {
    processId: null,
    rootUri: uriOf(root),
    capabilities: {},
    ...parameters,
  });
  await connection.sendNotification("initialized", {});
  return {
    child,
    connection,
    diagnostics,
    codes: (file: string) => expect.poll(() => diagnostics.get(file)?.map(({ code }) => code)),
    messages: (file: string) => expect.poll(() => diagnostics.get(file)?.map(({ message }) => message)),
  };
}

test("publishes what `check` prints, for gates and Albedo runs that nobody has opened", async () => {
  const root = tempFolder();
  const result = write(join(root, "a", "anything.json"), failingG2());
  editJson(join(copyRun("d4", root), "verdict.json"), (verdict) => (verdict.challenger_won = true));
  editLines(join(copyRun("b2", root), GENERATED), (lines) => (lines[1] = lines[1].slice(0, 50)));
  const { findings } = (await rollscope("check", root, "--json")).json();
  expect(findings.map(({ code }: any) => code)).toEqual([
    "g2-gain",
    "albedo-hash-mismatch",
    "bad-line",
    "albedo-verdict-mismatch",
  ]);

  const { diagnostics, connection, child } = await connect(root);
  const published = () =>
    [...diagnostics].flatMap(([file, own]) =>
      own.map(({ range: { start }, severity, code, message }) => ({
        file,
        line: start.line + 1,
        column: start.character + 1,
        severity: severity === 1 ? "error" : "warning",
        code,
        message,
      })),
    );
  await expect.poll(() => new Set(published())).toEqual(new Set(findings));
  const link = new URL(diagnostics.get(result)![0].codeDescription.href);
  expect(readFileSync(link, "utf8").split("\n")[Number(link.hash.slice(2)) - 1]).toBe("### g2-gain");

  await connection.sendRequest("shutdown");
  await connection.sendNotification("exit");
  expect(await once(child, "exit")).toEqual([0, null]);
});

test("a workspace folder on another machine costs only itself", async () => {
  const root = tempFolder();
  const result = write(join(root, "g2.json"), failingG2());
  const workspaceFolders = ["file://elsewhere/a%2Fb", uriOf(root)].map((uri) => ({ uri, name: "" }));
  await (await connect(root, { workspaceFolders })).messages(result).toHaveLength(1);
});

test("follows new, changed and deleted files for a client that sends no file events", async () => {
  const root = tempFolder();
  const first = write(join(root, "first.json"), failingG2());
  const second = join(root, "new", "second.json");
  const { messages } = await connect(root);
  await messages(first).toHaveLength(1);
  write(first, failingG2(0.1));
  write(second, failingG2());
  await messages(first).toEqual(["Legal gain 0.1 is below the required 0.15"]);
  await messages(second).toHaveLength(1);
  rmSync(first);
  await messages(first).toEqual([]);
});

test("follows file events, moved folders, and changes whose events went missing", async () => {
  const root = tempFolder();
  const before = write(join(root, "a", "g2.json"), failingG2());
  const after = join(root, "b", "g2.json");
  const hidden = write(join(root, "old", "g2.json"), failingG2());
  const { connection, messages, diagnostics } = await connect(root, {
    capabilities: WATCHING,
    initializationOptions: { exclude: ["old"] },
  });
  await messages(before).toHaveLength(1);
  renameSync(join(root, "a"), join(root, "b"));
  await connection.sendNotification("workspace/didChangeWatchedFiles", {
    changes: [
      { uri: uriOf(join(root, "a")), type: 3 },
      { uri: uriOf(join(root, "b")), type: 1 },
    ],
  });
  await messages(after).toHaveLength(1);
  await messages(before).toEqual([]);
  rmSync(after);
  await messages(after).toEqual([]);
  expect(diagnostics.has(hidden)).toBe(false);
});

test("finds a log that gets its rows later, though the client's file events never come", async () => {
  const root = tempFolder();
  const log = write(join(root, "runs", "exp1", "train.log"), "loading\n");
  const result = write(join(root, "g2.json"), failingG2());
  const { codes } = await connect(root, {
    capabilities: WATCHING,
    initializationOptions: { health: { kl: 0.1 } },
  });
  await codes(result).toEqual(["g2-gain"]);
  appendFileSync(log, klRows(0.2));
  await codes(log).toEqual(["training-kl"]);
  appendFileSync(log, "{'loss': nan, 'reward': 0.5, 'kl': 0.2, 'step': 61}\n");
  await codes(log).toContain("training-non-finite");
});

test("a log that a manifest lists has its findings once, and keeps them when the manifest goes", async () => {
  const root = tempFolder();
  const log = write(join(root, "a", "train.log"), klRows(2));
  const manifest = write(
    join(root, "runs.csv"),
    "variant,train_log\na,a/train.log\nb,a/train.log\nc,none.log\n",
  );
  const { codes } = await connect(root);
  await codes(manifest).toEqual(["manifest-missing-file"]);
  await codes(log).toEqual(["training-kl"]);
  rmSync(manifest);
  await codes(manifest).toEqual([]);
  await codes(log).toEqual(["training-kl"]);
});

test("a run's console and its state, in different folders, have their findings once", async () => {
  const root = tempFolder();
  const rows = Array.from({ length: 60 }, (_, at) => ({
    loss: Number((1 / (at + 3)).toFixed(4)),
    reward: 0.5,
    kl: 2,
    step: at + 1,
  }));
  const log = write(
    join(root, "logs", "slurm-1.out"),
    rows.map((row) => `${JSON.stringify(row).replaceAll('"', "'").replace(/[:,]/g, "$& ")}\n`).join(""),
  );
  const { codes, diagnostics } = await connect(root);
  await codes(log).toEqual(["training-kl"]);
  write(
    join(root, "out", "checkpoint-60", "trainer_state.json"),
    JSON.stringify({ log_history: rows }, null, 2),
  );
  // Runs are checked in order of their folders, so once this one has its finding, the state has been seen.
  const last = write(join(root, "z", "train.log"), "{'loss': nan, 'step': 1, 'epoch': 0.1}\n");
  await codes(last).toEqual(["training-non-finite"]);
  const all = [...diagnostics.values()].flat().map(({ code }) => code);
  expect(all.sort()).toEqual(["training-kl", "training-non-finite"]);
});

test("for a client that keeps the catalogue, it checks what it is sent and searches nothing", async () => {
  const root = tempFolder();
  const sent = write(join(root, "sent.json"), failingG2());
  const unsent = write(join(root, "unsent.json"), failingG2());
  const folder = copyRun("d4", root);
  const verdict = join(folder, "verdict.json");
  editJson(verdict, (json) => (json.challenger_won = true));
  const { connection, codes, diagnostics } = await connect(root, {
    initializationOptions: { sendsContents: true },
  });
  const send = (contents: unknown) => connection.sendNotification("rollscope/contents", contents);
  const nothing = { runs: [], replayFiles: [], gateFiles: [], training: [], taskSets: [] };
  await send({ runs: "not a list" });
  await send({
    ...nothing,
    replayFiles: [sent],
    runs: [{ path: folder, folder, files: [verdict], stamp: "1" }],
  });
  await codes(sent).toEqual(["g2-gain"]);
  await codes(verdict).toEqual(["albedo-verdict-mismatch"]);
  await send(nothing);
  await codes(sent).toEqual([]);
  await codes(verdict).toEqual([]);
  expect(diagnostics.has(unsent)).toBe(false);
});

test("follows unsaved edits, explains values, and offers the next step", async () => {
  const root = tempFolder();
  const text = pythonJson(expected("g2"));
  const file = write(join(root, "g2.json"), text);
  const textDocument = { uri: uriOf(file) };
  const { connection, messages } = await connect(root, { initializationOptions: { hasCommands: true } });
  await connection.sendNotification("textDocument/didOpen", {
    textDocument: { ...textDocument, languageId: "json", version: 1, text },
  });

  const hover = async (words: string) => {
    const lines = text.split("\n");
    const line = lines.findIndex((candidate) => candidate.includes(words));
    const answer: any = await connection.sendRequest("textDocument/hover", {
      textDocument,
      position: { line, character: lines[line].indexOf(words) + 1 },
    });
    return answer?.contents.value.replace(/\\(.)/g, "$1");
  };
  expect(await hover("0.44")).toMatch(/Legal gain passes.*at least 0\.15.*Headroom: 0\.29/s);
  expect(await hover('"every_request')).toMatch(/Worst legal.*Worst general.*Worst acap/s);
  expect(await hover("1.43")).toMatch(
    /Legal KL at position 1 of 5 is 0\.162, below the baseline's 1\.44\. Headroom: 1\.28$/,
  );
  expect(await hover('"rounds')).toBeUndefined();
  const lenses: any = await connection.sendRequest("textDocument/codeLens", { textDocument });
  expect(lenses.map(({ command }: any) => [command.command, ...command.arguments])).toEqual([
    ["rollscope.openGateReport", file],
    ["rollscope.scoreReplay", file],
  ]);

  await connection.sendNotification("textDocument/didChange", {
    textDocument: { ...textDocument, version: 2 },
    contentChanges: [{ text: failingG2() }],
  });
  await messages(file).toEqual(["Legal gain 0.121 is below the required 0.15"]);
  await connection.sendNotification("textDocument/didClose", { textDocument });
  await messages(file).toEqual([]);
});

test("a watch's limit follows its file and the run, and `show` gives the same shares", async () => {
  const root = tempFolder();
  const addStep = (step: number, output: string) =>
    write(
      join(root, "rollouts", `${step}.jsonl`),
      `${JSON.stringify({ input: "Q", output, score: 1, step })}\n`,
    );
  const watch = (max: number) =>
    write(
      join(root, "rollscope-watches.json"),
      JSON.stringify({ version: 1, watches: [{ name: "skips", query: "skip", max, steps: 1 }] }),
    );
  addStep(1, "I skip it.");
  const file = watch(50);
  const { codes } = await connect(root);
  await codes(file).toEqual(["watch-bad-file"]);
  watch(0.5);
  await codes(file).toEqual(["watch-limit"]);
  addStep(2, "Done.");
  await codes(file).toEqual([]);
  const { watches } = (await rollscope("show", join(root, "rollouts"), "--json")).json();
  expect(watches[0].steps.map(({ share }: any) => share)).toEqual([1, 0]);
});

test("reports zero-variance groups from a run's rollouts", async () => {
  const root = tempFolder();
  const files = Array.from({ length: 10 }, (_, at) => {
    const lineOf = (output: string) =>
      JSON.stringify({ input: "user\nAdd.\nassistant\n", output, score: 1, step: at + 1 });
    return write(join(root, "rollouts", `${at + 1}.jsonl`), `${lineOf(`a${at}`)}\n${lineOf(`b${at}`)}\n`);
  });
  await (await connect(root)).codes(files[0]!).toEqual(["training-zero-variance"]);
});
