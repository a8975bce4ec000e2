export interface Log {
  debug(message: string): void;
  info(message: string): void;
  warn(message: string): void;
}

/** Where log lines go. The hub decides whether debug lines are wanted. */
export type LogSink = Pick<Log, "info" | "warn">;
