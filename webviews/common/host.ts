import { useEffect, useState } from "preact/hooks";
import { type Methods, RpcClient, type RpcReply } from "../../src/lib/rpc";

const editor = acquireVsCodeApi<Record<string, unknown>>();

const client = new RpcClient<object>((request) => editor.postMessage(request));
onHostMessage((message) => "id" in message && client.receive(message));

/** The view's one line to the editor, typed for its calls. */
export function connectToHost<Api extends Methods<Api>>(): RpcClient<Api> {
  return client;
}

/** Counts the times that the host has said that its data changed. */
export function useChanges(): number {
  const [count, setCount] = useState(0);
  useEffect(() => onHostMessage((message) => "event" in message && setCount((last) => last + 1)), []);
  return count;
}

/** Gives a function that stops listening. */
function onHostMessage(listener: (message: RpcReply | { event: string }) => void): () => void {
  const forward = ({ data }: MessageEvent<RpcReply | { event: string }>): void => listener(data);
  window.addEventListener("message", forward);
  return () => window.removeEventListener("message", forward);
}

export function saveState(key: string, value: unknown): void {
  editor.setState({ ...editor.getState(), [key]: value });
}

/** State that survives the tab being hidden and the window being reloaded. */
export function useSavedState<Value>(key: string, initial: Value): [Value, (value: Value) => void] {
  const [value, setValue] = useState(() => (editor.getState()?.[key] as Value | undefined) ?? initial);
  const save = (next: Value): void => {
    saveState(key, next);
    setValue(next);
  };
  return [value, save];
}
