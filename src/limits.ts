/** The bounds and waiting times that a user can run into, and that are not options. */
export const LIMITS = {
  /** Bytes in one JSON-RPC message, in either direction. Room for a 50 MB result with its JSON escapes. */
  messageBytes: 128 * 1024 * 1024,
  /** Bytes in a file that a tool returns, and in the files of one call. As base64, that fits in a message. */
  fileBytes: 90_000_000,
  /** Files that are saved from one result. Further blocks go into one JSON file. */
  resultFiles: 200,
  /** In one result of a local server: the names that are looked up, and the files that are taken. */
  writtenFiles: { names: 200, files: 50 },
  /** Bytes in a config file. Anything larger is the wrong file. */
  configBytes: 8 * 1024 * 1024,
  /** A stored secret: the characters of its name, and the bytes of its value. Room for a key file. */
  secret: { nameChars: 128, bytes: 64 * 1024 },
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
  /** Cookies of one connection. The oldest make way. */
  cookies: 50,
  /** How often a request is sent again to a server that is too busy for it, and how long all the pauses may take. */
  busyRetries: { times: 3, ms: 10_000 },
  /** Times in a row that a call's server may ask for a link to be visited first. */
  linkRounds: 3,
  /** Failed attempts in a row to resume the stream of one call. */
  resumeAttempts: 3,

  /** Calls in flight in one hub. One caller gets half at most. */
  callsInFlight: 8192,
  /** Sessions in one hub. One token gets half at most. */
  sessions: 20_000,
  /** Connections in one hub, each of which may be a process. One caller gets half at most. */
  connections: 1024,
  /** A server's most recently used connections, which may stay quiet for longest. */
  recentConnections: 2,
  /** An agent's latest turns that show which servers it nearly always uses, and how many of them must have called one. */
  habitTurns: { least: 3, most: 10, percent: 80 },
  /** Tasks, and calls that wait for a 2026 caller's answer, that one session holds. */
  tasks: 1000,
  /** Resource subscriptions of one session. */
  subscriptions: 1000,
  /** Watches of one sender, or of one agent's runs that have none. */
  watches: 50,
  /** Changes in a row after which a watch is paused. */
  watchChanges: 6,
  /** Characters that a watch keeps of what it saw, and that it tells of a change. A change further on is still noticed. */
  watchChars: { kept: 500_000, told: 4000 },
  /** Rounds of input in one call to a 2026 server. */
  inputRounds: 50,
  /** Bytes in the arguments of a call that waits for the owner. */
  heldBytes: 16 * 1024 * 1024,
  /** Hosts of one confined server that wait for the owner. Further ones are refused unasked. */
  waitingHosts: 5,
  /** How long "Allow once" lets a confined server reach a host. */
  hostOnceMs: 10 * 60_000,
  /** Network connections that one confined process has open. */
  sandboxSockets: 256,
  /** Addresses that one confined process can reach by plain TCP. Each has a relay, and further ones get none. */
  sandboxRoutes: 16,
  /** Files that one confined process has been handed as paths. The oldest copy makes way. */
  handedFiles: 50,
  /** Items that wait for the owner. */
  waitingQuestions: 200,
  /** Uncollected outcomes in a list of calls. The latest count, and the others can still be collected. */
  listedOutcomes: 100,
  /** Tokens in one answer of the host's model to a server. */
  samplingTokens: 4096,
  /** Characters in one server's request to the host's model. */
  samplingChars: 200_000,
  /** Requests of one server to the host's model in a minute. */
  samplingsPerMinute: 10,
  /** Characters of servers' instructions where there are several: of each, and of all. */
  instructionChars: { each: 1200, all: 8000 },
  /** Calls in the history, and lines in each server's log. */
  journalEntries: 2000,
  /** Failures in a row after which a local server is no longer started at once. */
  freeRestarts: 3,
  /** Bytes that a client has not read, past which it gets no more progress or logs. */
  unreadEventBytes: 4 * 1024 * 1024,
  /** Bytes of results that clients have not read, and of requests that they still send. One token gets half at most. */
  backlogOfClientsBytes: 512 * 1024 * 1024,
  /** Bytes in one answer of an authorization server. */
  authReplyBytes: 1024 * 1024,
  /** The headers of one HTTP answer. A site's cookies and content policy can pass Node's own 16 KiB. */
  replyHeaderBytes: 256 * 1024,
  /** Definitions remembered for one server, which may make up new names for ever. */
  rememberedDefinitions: 5000,
  /** Items of one caller that wait for the owner, so that a runaway agent leaves room for the others. */
  waitingQuestionsPerCaller: 50,
  /** Proposed servers that may wait for the owner, from one sender or agent. */
  waitingProposals: 5,
  /** Items in one list of one server. Every session's list holds them all, and the store a copy. */
  listItems: 10_000,
  /** Bytes in one item of a list, in one server's list, and in a page for a client. Over stdio the SDKs take 10 MiB. */
  listBytes: { item: 2 * 1024 * 1024, server: 64 * 1024 * 1024, page: 9 * 1024 * 1024 },
  /** Levels of objects and arrays in one message. Code that walks a value by recursion overflows at a few thousand. */
  nesting: 256,
  /** Bytes that may wait for a server to read them. Past that, nothing more is queued for it. */
  backlogBytes: 64 * 1024 * 1024,
  /** Levels of a schema that are looked into. Real ones stay under 20. */
  schemaNesting: 100,
  /** Times its own size that inlining may make a schema. A few references to references can otherwise make gigabytes. */
  schemaGrowth: 4,
  /** Comparisons of a value with a schema, after which the value is taken to fit. */
  checkSteps: 200_000,
  /** Servers in the prompt, and tool names on each one's line. Tool Search finds the rest. */
  promptDirectory: { servers: 60, tools: 8 },
  /** Skills that the prompt names, shared among its servers, and characters of each one's description and URI. */
  promptSkills: { count: 40, chars: 200 },
  /** Bytes at the start of a `SKILL.md` within which its frontmatter must end. */
  frontmatterBytes: 32 * 1024,
  /** Characters of a server's text in one chat message. A longer question goes to the inbox, whole. */
  chatQuestionChars: 3500,
  /** Characters of a chat command. It is searched for keys on the gateway's thread. Telegram sends at most 4,096. */
  chatCommandChars: { owner: 32_768, guest: 4096 },
  /** Characters of one inbox item that chat shows when the owner asks for it. */
  chatItemChars: 15_000,
  /** Unanswered inbox items that a chat gets one by one, and in what time. The rest of that time has one summary. */
  chatFlood: { items: 5, ms: 10 * 60_000 },
  /** Outages, or lapsed sign-ins, of one server in a day that are told at once. */
  promptIncidents: 2,
  /** Messages in a day about changes to the tools of one server. `logs` has them all. */
  toolChangeNotices: 5,
  /** Attachments that can be passed to a tool. The latest count, for as long as OpenClaw keeps them. */
  attachments: 10_000,
  /** Pictures of one result that a model is shown, and their pixels on a side and bytes. A larger one is shown smaller. */
  pictures: { count: 20, side: 2000, bytes: 3_500_000 },
  /** For large results, and again for tools' files: how long one is kept, and the bytes and the number of them all. */
  storedResults: { ms: 24 * 60 * 60_000, bytes: 512 * 1024 * 1024, files: 2000 },
  /** Of an MCP registry: results, matches that are ranked in full, pages, retries of a request, and in one entry its forms, inputs and the characters of a text and of a value. */
  registry: { hits: 10, ranked: 1000, pages: 2000, retries: 2, ways: 20, inputs: 200, chars: 300, valueChars: 4096 },
  /** Searches and proposals by agents in a minute: in the owner's turns, and in all others together. */
  serversToolPerMinute: 10,
  /** Bytes in one entry of a registry, in one page of its list, and in the copy of that. */
  registryBytes: { entry: 256 * 1024, page: 16 * 1024 * 1024, copy: 512 * 1024 * 1024 },

  /** How long a registry has for one request, and how long `find` waits for an update, and outside a shell for a first copy. */
  registryWaitMs: { request: 15_000, update: 3000, first: 60_000 },
  /** The first and the longest pause before a busy registry is asked again. */
  registryRetryMs: { first: 200, longest: 10_000 },
  /** How long lists wait for a first catalog, from the start of its discovery. */
  discoveryWaitMs: 5000,
  /** The same at a hub's start, for a list that has other servers' stored catalogs to show. Some clients wait only a second. */
  partialListWaitMs: 500,
  /** How long `add` and `setup` wait for each step of getting tools to agents. */
  deliveryMs: 30_000,
  /** How long a first call waits for a new connection's lists, when a stored catalog can stand in. */
  freshCatalogWaitMs: 2000,
  /** The first and the longest pause before a failed discovery is tried again. */
  discoveryRetryMs: { first: 10_000, longest: 15 * 60_000 },
  /** While someone looks at servers' states: the least pause between checks of a remote one, and how long `servers` waits for that. */
  stateCheckMs: { pause: 3000, wait: 1000 },
  /** The least time between two re-reads of a catalog, for servers that announce changes all the time. */
  relistPauseMs: 1000,
  /** The least pause between two readings of a list whose `ttlMs` has passed. It doubles while the list stays the same. */
  expiredListMs: { first: 1000, longest: 5 * 60_000 },
  /** How long a server has to report that a link's work is done, before its user is asked. */
  linkDoneMs: 3000,
  /** How long one guess at a transport or era has before the next one starts. */
  probeMs: 3000,
  /** The first and the longest pause before a notification stream is opened again. */
  reconnectMs: { first: 500, longest: 30_000 },
  /** How long a tool call, and any other request, may be silent, unless `requestTimeoutMs` is set. */
  silenceMs: { tool: 10 * 60_000, other: 30_000 },
  /** The most that progress, or being a task, can extend a call. */
  callMs: 24 * 60 * 60_000,
  /** How long a silent server is left to finish a call that was given up: so many of that call's time-outs, up to this long. */
  abandonedWork: { timeouts: 30, ms: 60 * 60_000 },
  /** The least time between two looks of a watch, and the time unless it is given one. */
  watchEveryMs: { least: 10_000, usual: 5 * 60_000 },
  /** How long a watch waits before it looks: after a server's notice, after a change, and with no notice at all. */
  watchWaitMs: { notice: 1000, change: 3000, silence: 60 * 60_000 },
  /** How long a watch lasts. */
  watchMs: 30 * 24 * 60 * 60_000,
  /** How long a connection is quiet before it may make way, before it ends, and before a recent one or one with a program does. */
  quietMs: { makeWay: 60_000, usual: 15 * 60_000, longest: 12 * 60 * 60_000 },
  /** The CPU time from which a server's processes are at work, and the time between two looks at them. */
  atWorkMs: { cpu: 300, every: 30_000 },
  /** Servers that one search starts early, and how long such a process waits for its call. With its ending, that is under a minute. */
  earlyStart: { servers: 3, ms: 50_000 },
  /** How long a server is not started early after that has failed. */
  earlyRestMs: 15 * 60_000,
  /** How long each step of a shutdown has: end of input, SIGTERM, `DELETE`. */
  closeStepMs: 1000,
  /** Between comments on the stream of a call, well inside the idle limits of proxies and clients. */
  keepAliveMs: 15_000,
  /** Between comments on a notification stream, which every idle session has. Proxies commonly allow a minute. */
  idleKeepAliveMs: 50_000,
  /** The longest that a client may read nothing of a result before it loses the rest. */
  unreadResultMs: 60_000,
  /** How long a call that writes has a local server to itself. */
  writeTurnMs: 2000,
  /** How long a session lives after its client dropped the notification stream and went silent. */
  abandonedSessionMs: 2 * 60_000,
  /** How long a session that has no notification stream lives between requests. */
  silentSessionMs: 60 * 60_000,
  /** The first and the longest pause before a server that keeps failing is started again. */
  restartMs: { first: 1000, longest: 60_000 },
  /** How long a server may still be asking on behalf of a call that was given up. */
  abandonedCallMs: 60_000,
  /** How long an install may take, of a server's package or of the plugin. */
  installMs: 15 * 60_000,
  /** How long `doctor` waits to hear whether a package has a newer version. */
  versionLookupMs: 20_000,
  /** Between looks for a newer version of an `@latest` entry, and after a look that failed. */
  refreshMs: { every: 24 * 60 * 60_000, retry: 60 * 60_000 },
  /** How long a person has to answer. */
  questionMs: 15 * 60_000,
  /** How long a call waits for the owner before it returns `awaiting_approval`. */
  answerWaitMs: 10_000,
  /** How long an item waits in the inbox, and an outcome for its caller. Long enough for a daily cron job. */
  inboxMs: 48 * 60 * 60_000,
  /** How long a file from the console waits for its call, and stays after that if a server was given its path. */
  uploadMs: 10 * 60_000,
  /** How long whoever answers an item waits to be told the outcome. */
  outcomeWaitMs: 20_000,
  /** How long whoever cancels a call waits for its hub to end it. */
  cancelWaitMs: 3000,
  /** The longest that an agent waits for a call at one time. Its chat waits too, and OpenClaw ends the turn at 15 minutes. */
  callsToolWaitMs: 2 * 60_000,
  /** The least time between two updates of a call's progress in a chat. */
  showProgressMs: 2000,
  /** How long a summary in chat waits for the rest of a flood. */
  summaryWaitMs: 3000,
  /** How long each further incident of a server in one day must last before it is told. It doubles each time. */
  repeatedIncidentMs: { first: 5 * 60_000, longest: 4 * 60 * 60_000 },
  /** The first and the longest pause before a chat message that failed is sent again. */
  chatRetryMs: { first: 5000, longest: 5 * 60_000 },
  /** Between looks for calls that have expired, or whose hub has gone. */
  sweepMs: 5000,
  /** How long a task is kept: the longest call, and an hour to fetch its result. */
  taskMs: 25 * 60 * 60_000,
  /** How often a caller is advised to ask after its task. */
  taskPollMs: 500,
  /** How long one request to an authorization server may take. */
  authRequestMs: 20_000,
  /** How long a sign-in link works. */
  signInMs: 10 * 60_000,
  /** How long a process waits for another one to renew a token. */
  lockWaitMs: 90_000,
  /** How long a request or a command waits for a store that another process has locked. */
  storeWaitMs: 10_000,
  /** How long a command waits for another one to finish its edit of the config. */
  configLockMs: 30_000,
  /** How long a token is used before the store is asked whether another process has changed or removed it. */
  credentialCacheMs: 1000,
  /** Between looks at the config files. */
  configPollMs: 500,
  /** How often a value in OpenClaw's own secret store is read again. */
  hostSecretPollMs: 5000,
  /** How long a token is trusted before the store is asked whether it has been revoked. */
  tokenCacheMs: 1000,
  /** How long a browser stays signed in. */
  browserMs: 180 * 24 * 60 * 60_000,
  /** How long a key works in a sandboxed frame, which has no cookie and nowhere to store it. */
  frameKeyMs: 60 * 60_000,
  /** How long a server's tools wait for its other lists, which some servers announce and never answer. */
  otherListsMs: 1000,
  /** How long a message that needs no answer may take to post. */
  notificationMs: 30_000,
  /** How long a code for the console can be used. */
  consoleCodeMs: 10 * 60_000,
  /** How long a prompt waits for its turn. Any later, it would surprise whoever writes next. */
  chatPromptMs: 2 * 60_000,
  /** How long one reading of a gateway's schemas may take. A gateway that has just started loads its plugins' tools first. */
  gatewaySchemasMs: 30_000,
  /** How long `why` waits for the gateway, which may load its plugins first. */
  hostVerdictMs: 60_000,
} as const;
