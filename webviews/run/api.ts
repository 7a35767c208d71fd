import type { RunPages, ViewerActions } from "../../src/core/rollouts/viewer-api";
import { connectToHost } from "../common/host";

export const api = connectToHost<RunPages & ViewerActions>();
