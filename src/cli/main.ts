#!/usr/bin/env node
import { JOB_FLAG } from "../core/jobs/protocol";

// Everything is loaded on demand, so that a command pays only for its own code.
if (process.argv[2] === JOB_FLAG && process.send) (await import("./job-host")).hostJob();
else await (await import("./program")).runProgram(process.argv);
