import type { TrainingActions, TrainingPages } from "../../src/core/training/views";
import { connectToHost } from "../common/host";

export const api = connectToHost<TrainingPages & TrainingActions>();
