import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { sha256Of } from "../../src/lib/io/digest";
import { ensureCondaPrefix } from "./conda";
import { updateSettings } from "./editor-settings";
import { findOnPath } from "./project";

/** code-server: VS Code's own workbench and extension host, shown in a browser. */

const DEFAULT_VERSION = "4.114.0";

/** The program and its first arguments. */
export type CodeServer = [string, ...string[]];

/** An installed one, or else one that micromamba installs, as it does any version that is asked for. */
export function findCodeServer(
  asked: string | undefined = process.env.ROLLSCOPE_CODE_SERVER_VERSION,
): CodeServer | null {
  const onPath = asked ? null : findOnPath("code-server");
  if (onPath) return fromConda(dirname(dirname(realpathSync(onPath)))) ?? [onPath];

  const version = asked ?? DEFAULT_VERSION;
  const prefix = ensureCondaPrefix(
    `code-server-${version}`,
    [`code-server=${version}`],
    (folder) => fromConda(folder) !== null,
  );
  return prefix === null ? null : fromConda(prefix);
}

/** Conda's wrapper splits arguments at spaces and takes any `node` on PATH, so it is bypassed. */
function fromConda(prefix: string): CodeServer | null {
  const command: CodeServer = [join(prefix, "bin", "node"), join(prefix, "share", "code-server")];
  return command.every((path) => existsSync(path)) ? command : null;
}

const QUIET_SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.enableExperiments": false,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.tips.enabled": false,
  "telemetry.telemetryLevel": "off",
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "chat.disableAIFeatures": true,
  "git.openRepositoryInParentFolders": "never",
  "remote.autoForwardPorts": false,
};

/** Sets up a folder for an editor's own data, and gives the arguments that point the editor to it. */
export function prepareProfile(
  profile: string,
  settings: Record<string, unknown> = {},
  extensions: string = join(profile, "extensions"),
): string[] {
  updateSettings(join(profile, "data", "User", "settings.json"), { ...QUIET_SETTINGS, ...settings });
  return ["--user-data-dir", join(profile, "data"), "--extensions-dir", extensions];
}

export interface ServerOptions {
  profile: string;
  settings?: Record<string, unknown>;
  vsix?: string;
  /** A folder that several profiles share, so that the .vsix is installed once. */
  extensions?: string;
  /** Null is for tests alone: on a shared machine, every local user can reach loopback. */
  password: string | null;
  /** Leaves Workspace Trust on, so that a new folder opens in Restricted Mode. */
  asksForTrust?: boolean;
  env?: NodeJS.ProcessEnv;
}

export interface RunningServer {
  origin: string;
  stop: () => Promise<void>;
}

export async function startCodeServer(
  [program, ...first]: CodeServer,
  options: ServerOptions,
): Promise<RunningServer> {
  const { profile, settings, vsix, password, asksForTrust = false } = options;
  const config = join(profile, "config.yaml");
  const { extensions = join(profile, "extensions") } = options;
  const common = [...first, ...prepareProfile(profile, settings, extensions), "--config", config];
  writeFileSync(config, password === null ? "auth: none\n" : `auth: password\npassword: "${password}"\n`, {
    mode: 0o600,
  });
  // Each of these would override our choice of address or password, or hand the job to a surrounding editor.
  const unset = {
    PORT: undefined,
    PASSWORD: undefined,
    HASHED_PASSWORD: undefined,
    CODE_SERVER_HOST: undefined,
    VSCODE_IPC_HOOK_CLI: undefined,
  };
  const env = { ...process.env, ...unset, ...options.env, EXTENSIONS_GALLERY: "{}" };
  const stamp = join(extensions, "installed.sha256");
  const digest = vsix && sha256Of(readFileSync(vsix));
  if (vsix && digest && !(existsSync(stamp) && readFileSync(stamp, "utf8") === digest)) {
    execFileSync(program, [...common, "--install-extension", vsix, "--force"], { env, stdio: "pipe" });
    writeFileSync(stamp, digest);
  }

  const flags = [
    "--bind-addr",
    "127.0.0.1:0",
    "--disable-telemetry",
    "--disable-update-check",
    "--disable-getting-started-override",
  ];
  // A group of its own, so that stopping it stops its extension hosts too.
  const child = spawn(
    program,
    [...common, ...flags, ...(asksForTrust ? [] : ["--disable-workspace-trust"])],
    { env, detached: true },
  );
  const exited = once(child, "exit");
  const kill = (): void => {
    if (child.pid !== undefined && child.exitCode === null && child.signalCode === null)
      process.kill(-child.pid, "SIGKILL");
  };
  process.once("exit", kill);

  let output = "";
  const origin = await new Promise<string>((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (text: Buffer) => {
        output = (output + text.toString()).slice(-10_000);
        const address = /listening on (http:\/\/127\.0\.0\.1:\d+)\//.exec(output)?.[1];
        if (address) resolve(address);
      });
    }
    exited.then(() => reject(new Error(`code-server ended before it was ready:\n${output}`)), reject);
  });
  return {
    origin,
    stop: async () => {
      process.off("exit", kill);
      kill();
      await exited;
    },
  };
}
