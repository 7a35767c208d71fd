// `npm start`: the editor on a copy of the sample workspace, beside the sample site.
// `--site-only` leaves out the build and the editor, for the debugger, which brings its own.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { cpSync, existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { findCodeServer, prepareProfile, startCodeServer, updateSettings } from "./lib/code-server";
import { makeEpisodes } from "./lib/make-episodes";
import { makeTaskSet } from "./lib/make-task-set";
import { makeExperiment } from "./lib/make-training";
import { build, buildVsix, findOnPath, ROOT, run, SAMPLE_EXPERIMENT, VSIX, WORK } from "./lib/project";
import { SampleSite } from "./lib/sample-site";

const WORKSPACE = join(WORK, "sample-workspace");
// The same port each time, where it is free, keeps the addresses in earlier pulls alive.
const SITE_PORT = 8797;
// A watch polls every 5 s and `pull --wait` every 30. The verdict waits for either, however long the reader takes.
const [POLLS_TO_VERDICT, LEAST_GAP_MS, MOST_GAP_MS] = [4, 4000, 35_000];
const WELCOME = { "workbench.startupEditor": "readme" };

const site = await startSite();
await copyWorkspace();
// The editor's terminal must reach the sample site too, and past any proxy.
const noProxy = [process.env.no_proxy ?? process.env.NO_PROXY, "127.0.0.1"].filter(Boolean).join(",");
const env = { no_proxy: noProxy };
if (!process.argv.includes("--site-only")) await openEditor();
console.log(`The sample site (invented data) is at ${site.dashboardUrl}. Press Ctrl+C to stop.`);
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => process.exit(0));

async function startSite(): Promise<SampleSite> {
  const started = new SampleSite(join(WORK, "sample-site"));
  await started.start(SITE_PORT).catch(() => started.start());
  let [polls, last] = [0, 0];
  started.intercept = (_request, _response, path) => {
    if (!path.endsWith("dashboard.json")) return false;
    const gap = Date.now() - last;
    last = Date.now();
    polls = gap >= LEAST_GAP_MS && gap <= MOST_GAP_MS ? polls + 1 : 0;
    if (polls === POLLS_TO_VERDICT) started.finishRunningEval();
    return false;
  };
  return started;
}

/** What was pulled in an earlier start stays. */
async function copyWorkspace(): Promise<void> {
  cpSync(join(ROOT, "sample", "workspace"), WORKSPACE, { recursive: true });
  if (!existsSync(join(WORKSPACE, "drafter"))) run("tar", ["-xzf", SAMPLE_EXPERIMENT, "-C", WORKSPACE]);
  if (!existsSync(join(WORKSPACE, "training"))) makeExperiment(join(WORKSPACE, "training"));
  if (!existsSync(join(WORKSPACE, "outputs"))) makeEpisodes(join(WORKSPACE, "outputs", "sample-run"));
  if (!existsSync(join(WORKSPACE, "tasks")))
    await makeTaskSet(join(WORKSPACE, "tasks"), { seed: 1, tasks: 400 });
  const terminal = { ROLLSCOPE_DASHBOARD_URL: site.dashboardUrl };
  const settings = {
    "rollscope.albedo.dashboardUrls": [site.dashboardUrl],
    "rollscope.albedo.watchIntervalSeconds": 5,
    ...Object.fromEntries(
      ["linux", "osx", "windows"].map((system) => [`terminal.integrated.env.${system}`, terminal]),
    ),
  };
  updateSettings(join(WORKSPACE, ".vscode", "settings.json"), settings);
}

async function openEditor(): Promise<void> {
  const code = findOnPath("code");
  // In a remote window's terminal, `code` only talks to that window, and cannot load an extension.
  if (code && !realpathSync(code).includes("remote-cli")) return openDesktop(code);

  const codeServer = findCodeServer();
  if (!codeServer) {
    throw new Error(
      "There is no editor to open. Put VS Code's `code` or `code-server` on PATH, or install micromamba, which can fetch code-server.",
    );
  }
  buildVsix();
  const password = randomBytes(9).toString("base64url");
  const { origin } = await startCodeServer(codeServer, {
    profile: join(WORK, "code-server"),
    settings: WELCOME,
    vsix: VSIX,
    password,
    env,
  });
  console.log(
    `\nOpen      ${origin}/?folder=${encodeURIComponent(WORKSPACE).replaceAll("%2F", "/")}\nPassword  ${password}\n`,
  );
}

function openDesktop(code: string): void {
  build();
  const profile = prepareProfile(join(WORK, "desktop"), WELCOME);
  const args = [
    ...profile,
    "--new-window",
    "--disable-workspace-trust",
    `--extensionDevelopmentPath=${ROOT}`,
    WORKSPACE,
  ];
  // On Windows `code` is a batch file, which only a shell can start.
  const shell = process.platform === "win32";
  const quote = (text: string): string => (shell ? `"${text}"` : text);
  spawn(quote(code), args.map(quote), { env: { ...process.env, ...env }, stdio: "inherit", shell }).on(
    "exit",
    (status) => {
      if (status) console.error(`${code} ended with exit code ${status}.`);
      if (status) process.exit(1);
    },
  );
}
