import { useState } from "preact/hooks";
import type { RpcReply, RpcRequest } from "../../src/lib/rpc";

const editor = acquireVsCodeApi<Record<string, unknown>>();

export function sendToHost(request: RpcRequest): void {
  editor.postMessage(request);
}

/** Gives a function that stops listening. */
export function onHostMessage(listener: (message: RpcReply | { event: string }) => void): () => void {
  const forward = ({ data }: MessageEvent<RpcReply | { event: string }>): void => listener(data);
  window.addEventListener("message", forward);
  return () => window.removeEventListener("message", forward);
}

/** State that survives the tab being hidden and the window being reloaded. */
export function useSavedState<Value>(key: string, initial: Value): [Value, (value: Value) => void] {
  const [value, setValue] = useState(() => (editor.getState()?.[key] as Value | undefined) ?? initial);
  const save = (next: Value): void => {
    editor.setState({ ...editor.getState(), [key]: next });
    setValue(next);
  };
  return [value, save];
}
