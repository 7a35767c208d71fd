import type { TaskSetActions, TaskSetPages } from "../../src/core/seta/views";
import { connectToHost } from "../common/host";

export const api = connectToHost<TaskSetPages & TaskSetActions>();
