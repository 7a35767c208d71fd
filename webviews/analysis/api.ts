import type { AnalysisActions, AnalysisPages } from "../../src/core/analysis/api";
import { connectToHost } from "../common/host";

export const api = connectToHost<AnalysisPages & AnalysisActions>();
