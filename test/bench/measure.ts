import { spawnSync } from "node:child_process";

export interface Usage {
  wall: number;
  cpu: number;
  megabytes: number;
}

// Python can ask the system what a finished child has used, and Node cannot.
const WRAPPER = `
import json, resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
print(json.dumps({"wall": time.perf_counter() - start, "cpu": used.ru_utime + used.ru_stime, "megabytes": peak}))
sys.exit(code)`;

/** The whole process, start-up included. */
export function measure(
  python: string,
  command: string[],
  options: { cwd: string; env: NodeJS.ProcessEnv },
): Usage {
  const { status, stdout, stderr } = spawnSync(python, ["-c", WRAPPER, ...command], {
    ...options,
    // Node reads a bundle of certificates at each start if this names one, which no job here needs.
    env: { ...process.env, NODE_EXTRA_CA_CERTS: undefined, ...options.env },
    encoding: "utf8",
  });
  if (status !== 0) throw new Error(`${command.join(" ")} failed:\n${stderr}`);
  return JSON.parse(stdout);
}
