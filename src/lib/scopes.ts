import { dirname } from "node:path";
import { uniqueBy } from "./collections";
import { contains, pathKey } from "./paths";

/** Where to look for files: in `folder`, and if `deep`, under it. `exclude` holds globs relative to `root`. */
export interface Scope {
  root: string;
  exclude: string[];
  folder: string;
  deep: boolean;
}

export type Change = Pick<Scope, "folder" | "deep">;

const DATA_FILE = /\.(jsonl?|ndjson|txt|gz|log|out|err|[ct]sv|toml|parquet|pq)$|tfevents[^\\/]*$/i;
// Past this many changed places, as after a checkout, one walk is cheaper than a look at each.
const MAX_CHANGES = 300;

/** Where to look after a file event. A folder that is moved or deleted gives one event, and none for its files. */
export function changesAt(path: string, event: "edited" | "created or deleted"): Change[] {
  // A new checkpoint's history replaces the one before it.
  const [, run] =
    /^(.*)[\\/]checkpoint-\d+([\\/]trainer_state\.json)?$/.exec(path) ??
    /^(.*)[\\/]trainer_state\.json$/.exec(path) ??
    [];
  if (run !== undefined) return [{ folder: run, deep: true }];
  if (DATA_FILE.test(path)) return [{ folder: dirname(path), deep: false }];
  return event === "edited" || /\.(pt|tmp|part)$/.test(path) ? [] : [{ folder: path, deep: true }];
}

export function scopesOf(roots: Scope[], changes: Change[]): Scope[] {
  const places = uniqueBy(changes, ({ folder, deep }) => `${String(deep)} ${folder}`);
  if (places.length > MAX_CHANGES) return roots;
  return roots.flatMap((root) =>
    places.filter(({ folder }) => contains(root.root, folder)).map((place) => ({ ...root, ...place })),
  );
}

export function covers(scopes: Scope[], folder: string): boolean {
  return scopes.some((scope) =>
    scope.deep ? contains(scope.folder, folder) : pathKey(scope.folder) === pathKey(folder),
  );
}
