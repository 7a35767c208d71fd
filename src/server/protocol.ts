/** What a client may send as `initializationOptions`. */
export interface ServerOptions {
  /** The folders to search, in place of the client's workspace folders. */
  roots?: { root: string; exclude: string[] }[];
  /** Globs of folders not to search, for a client that gives no `roots`. */
  exclude?: string[];
  /** Limits of the training health checks, by name. */
  health?: Record<string, number>;
  /** Code lenses run Rollscope's editor commands, so only a client that has them gets any. */
  hasCommands?: boolean;
}
