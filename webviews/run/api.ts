import type { RunPages, ViewerActions } from "../../src/core/rollouts/viewer-api";
import { RpcClient } from "../../src/lib/rpc";
import { onHostMessage, sendToHost } from "../common/host";

export const api = new RpcClient<RunPages & ViewerActions>(sendToHost);

onHostMessage((message) => {
  if ("id" in message) api.receive(message);
});
