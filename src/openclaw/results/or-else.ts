import { messageOf } from "../../errors.ts";
import type { Host } from "../host.ts";

/** The call has run, so trouble with the disk must not turn it into a failure. */
export async function orElse<T>(host: Host, fallback: T, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    host.warn(`A large result or its files cannot be stored: ${messageOf(error)}`);
    return fallback;
  }
}
