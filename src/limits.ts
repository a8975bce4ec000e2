/** Every bound and waiting time that is not an option. */
export const LIMITS = {
  /** Bytes in one JSON-RPC message, in either direction. Room for a 50 MB result with its JSON escapes. */
  messageBytes: 128 * 1024 * 1024,
  /** Bytes in a config file. Anything larger is the wrong file. */
  configBytes: 8 * 1024 * 1024,
  /** Levels of `$include` in OpenClaw's config, as in OpenClaw. */
  includeDepth: 10,
  /** Characters in a tool name. Model providers refuse more. */
  nameLength: 64,
  /** Pages in one list. Stops a server whose cursors never end. */
  listPages: 1000,
  /** Characters of a server's stderr or error body that an error quotes. */
  quotedChars: 2000,
  /** Resource links remembered per session, to route a later read. */
  resourceLinks: 1000,
  /** Redirects followed for one request. */
  redirects: 5,
  /** Failed attempts in a row to resume the stream of one call. */
  resumeAttempts: 3,

  /** How long lists wait for a first catalog, from the start of its discovery. */
  discoveryWaitMs: 5000,
  /** How long a first call waits for a new connection's lists, when a stored catalog can stand in. */
  freshCatalogWaitMs: 2000,
  /** The first and the longest pause before a failed discovery is tried again. */
  discoveryRetryMs: { first: 10_000, longest: 15 * 60_000 },
  /** The least time between two re-reads of a catalog, for servers that announce changes all the time. */
  relistPauseMs: 1000,
  /** How long one guess at a transport or era has before the next one starts. */
  probeMs: 3000,
  /** The first and the longest pause before a notification stream is opened again. */
  reconnectMs: { first: 500, longest: 30_000 },
  /** The most that progress can extend a call. */
  callMs: 60 * 60_000,
  /** How long each step of a shutdown has: end of input, SIGTERM, `DELETE`. */
  closeStepMs: 1000,
  /** Between comments on an open stream, well inside the idle limits of proxies and clients. */
  keepAliveMs: 15_000,
  /** How long a session lives after its client dropped the notification stream and went silent. */
  abandonedSessionMs: 2 * 60_000,
  /** How long a session that has no notification stream lives between requests. */
  silentSessionMs: 60 * 60_000,
  /** Between looks at the config files. */
  configPollMs: 500,
} as const;
