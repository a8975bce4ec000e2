/** The options that every command takes. */
export interface Common {
  config?: string;
  json?: boolean;
}
