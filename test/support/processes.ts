import { execFileSync } from "node:child_process";

/** The processes under this one whose command line has the text. */
export function descendants(command: string) {
  const all = execFileSync("ps", ["-A", "-ww", "-o", "ppid=,pid=,args="], { encoding: "utf8" })
    .split("\n")
    .map((line) => {
      const [parent, id] = line.trim().split(/\s+/).map(Number);
      return { parent, id, line };
    });
  const under = (ancestor: number): typeof all =>
    all.filter(({ parent }) => parent === ancestor).flatMap((child) => [child, ...under(child.id)]);
  return under(process.pid).flatMap(({ id, line }) => (line.includes(command) ? id : []));
}
