import { statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { EDITOR_SOCKET_VARIABLE } from "../core/api/editor-channel";
import { OPERATIONS } from "../core/api/operations";
import { marksFilesAbove } from "../core/rollouts/marks";
import { readOwnSecrets } from "../core/secrets/own-secrets";
import { builtFile } from "../lib/built-file";
import { UsageError } from "../lib/errors";
import { cacheFolder } from "../lib/io/cache";
import { confine, folderAt } from "../lib/io/confinement";
import { sha256Of } from "../lib/io/digest";
import { makePrivateFolder } from "../lib/io/private-files";
import { contains } from "../lib/paths";
import { Redactor } from "../lib/secrets";
import { createServer } from "./server";
import { showInEditor } from "./show-in-editor";

export async function serve(given: string[]): Promise<void> {
  const paths = given.length > 0 ? given : ["."];
  const file = paths.find((path) => !statSync(path).isDirectory());
  if (file !== undefined)
    throw new UsageError(`${file} is not a folder. Pass the folders that contain your runs.`);
  const folders = paths.map(folderAt);
  const realFolders = folders.map(({ real }) => real);
  // The user's own keys are outside the folders, and are read only to be redacted.
  const redactor = new Redactor(await readOwnSecrets());
  const hasMarksOutside = marksFilesAbove(...realFolders).some(
    (marks) => !realFolders.some((folder) => contains(folder, marks)),
  );
  const cache = folderAt(cacheFolder());
  process.env.ROLLSCOPE_CACHE_DIR &&= cache.path;
  await makePrivateFolder(cache.path).catch(() => undefined);
  // Clients may start a server in any folder, and addresses are relative to the working directory.
  if (!realFolders.some((folder) => contains(folder, process.cwd()))) process.chdir(realFolders[0] as string);
  confine({
    folders,
    cache,
    cacheTag: sha256Of(JSON.stringify(realFolders.toSorted())).slice(0, 10),
    code: folderAt(fileURLToPath(builtFile("."))),
  });

  const socket = process.env[EDITOR_SOCKET_VARIABLE];
  const operations = socket ? [...OPERATIONS, showInEditor(socket)] : OPERATIONS;
  const server = createServer(operations, realFolders, redactor, hasMarksOutside);
  await server.connect(new StdioServerTransport());
  // Closing cancels the calls in progress.
  process.stdin.once("end", () => void server.close());
  process.stdout.on("error", () => void server.close());
}
