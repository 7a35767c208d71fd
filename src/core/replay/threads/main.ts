// A scoring thread. It hashes files and runs the kernel, both of which would block the job's own thread.
import { createHash } from "node:crypto";
import { parentPort } from "node:worker_threads";
import { withFile } from "../../../lib/io/range-file";
import type { Handlers } from "../../../lib/rpc";
import { answerParent } from "../../../lib/thread-pool";
import { correctRows, loadBatch, scoreRounds } from "../kl/batch";
import { Kernel, type KernelSpace } from "../kl/kernel";
import type { ThreadApi } from "./protocol";

// Small enough to stay in the processor's cache between the read and the hash.
const chunk = new Uint8Array(1 << 18);
const REPORT_EVERY_BYTES = 1 << 26;

let kernel: Kernel | undefined;

/** A thread serves one job, which has one memory. Reusing the instance keeps V8's optimised calls into it. */
function kernelFor(space: KernelSpace): Kernel {
  if (kernel?.vocabulary !== space.vocabulary || kernel.rank !== space.rank) kernel = new Kernel(space);
  return kernel;
}

const handlers: Handlers<ThreadApi> = {
  sha256: ({ file, start, length }) =>
    withFile(file, (opened) => {
      const hash = createHash("sha256");
      for (let done = 0, reported = 0; done < length;) {
        const piece = chunk.subarray(0, length - done);
        opened.readInto(piece, start + done);
        hash.update(piece);
        done += piece.length;
        if (done < length && done - reported < REPORT_EVERY_BYTES) continue;
        parentPort?.postMessage({ event: done - reported });
        reported = done;
      }
      opened.assertUnchanged();
      return hash.digest("hex");
    }),
  loadBatch: ({ space, ...batch }) => loadBatch(kernelFor(space), batch),
  correctRows: ({ space, ...rows }) => correctRows(kernelFor(space), rows),
  scoreRounds: ({ space, rounds }) => scoreRounds(kernelFor(space), rounds),
};

answerParent(handlers);
