import assert from "node:assert/strict";
import { runSuite } from "./harness";

export const run = () => runSuite({ "fails on purpose": async () => assert.equal(1, 2) });
