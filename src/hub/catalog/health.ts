import { stripVTControlCharacters } from "node:util";
import { withServerName } from "../../advice.ts";
import type { Accounts } from "../../auth/accounts.ts";
import { isPerSender, type ServerConfig } from "../../config/server-config.ts";
import { Fault, messageOf } from "../../errors.ts";
import type { Log } from "../../log.ts";
import type { Caller } from "../caller.ts";
import type { Session } from "../session.ts";
import { Crashes } from "./crashes.ts";
import type { ServerCatalog } from "./server-catalog.ts";
import type { Failure, StoredFailure } from "./stored-failure.ts";

/** Hears what the owner may have to be told. */
export interface HealthListener {
  answered(): void;
  /** A sign-in that used to work has been refused. */
  lapsed(): void;
}

type Culprit = Pick<Caller, "session" | "sender">;

/** Whether one server works, and the words for its failures. */
export class Health {
  readonly #config: ServerConfig;
  readonly #log: Log;
  readonly #catalog: ServerCatalog;
  readonly #accounts: Accounts;
  readonly #listener: HealthListener;
  readonly #stored: StoredFailure;
  #failure?: Failure;
  /** Why the latest attempt to sign in came to nothing. */
  #signInError?: string;
  /** Of processes that nobody had called, and which therefore fail for everyone. */
  readonly #failedStarts = new Crashes();
  /** By session and sender. A process's last words are for its own callers, and so is the rest after them. */
  #crashes = new WeakMap<Session, Map<string | undefined, Crashes>>();

  constructor(
    config: ServerConfig,
    log: Log,
    catalog: ServerCatalog,
    stored: StoredFailure,
    accounts: Accounts,
    listener: HealthListener,
  ) {
    this.#listener = listener;
    this.#config = config;
    this.#log = log;
    this.#catalog = catalog;
    this.#stored = stored;
    this.#accounts = accounts;
    // A server with no catalog is tried at once, and then speaks for itself.
    const last = catalog.common && stored.read();
    const hasSignedInSince = last?.signedOut && last.signedOut.stamp !== accounts.stamp(config);
    if (!hasSignedInSince) this.#failure = last;
  }

  /** Why it last failed, until it next works. That outlasts a restart. */
  get error(): string | undefined {
    return this.#signInError ?? this.#failure?.message;
  }

  get needsSignIn(): boolean {
    return this.#failure?.signedOut !== undefined;
  }

  /** Its last failure was no refusal, so it may pass by itself. */
  get isUnreachable(): boolean {
    return this.#failure?.isOutage === true;
  }

  get signInAdvice(): string {
    const { name } = this.#config;
    const chat = `send "/clawspan auth ${name}" in a direct chat`;
    return isPerSender(this.#config)
      ? `The user can ${chat}.`
      : `The owner can ${chat}, or run "clawspan auth ${name}".`;
  }

  /** True once each time that another process has signed in since the server last refused us. */
  hasNewCredential(): boolean {
    const signedOut = this.#failure?.signedOut;
    const stamp = signedOut && this.#accounts.stamp(this.#config);
    if (!signedOut || stamp === signedOut.stamp) return false;
    signedOut.stamp = stamp;
    return true;
  }

  /** It has given its catalog. That also ends a failure that another hub has stored. */
  answered(): void {
    this.#clear();
    this.#listener.answered();
  }

  worked({ session, sender }: Culprit): void {
    if (this.#failure) this.#clear();
    this.#listener.answered();
    this.#failedStarts.clear();
    this.#crashes.get(session)?.delete(sender);
  }

  /** The owner has asked for a fresh try. */
  forgetFailures(): void {
    this.#clear();
    this.endRests();
  }

  endRests(): void {
    this.#failedStarts.clear();
    this.#crashes = new WeakMap();
  }

  /** An attempt at the shared account has begun, or with an `error`, has failed. */
  triedSignIn(error?: unknown): void {
    if (this.needsSignIn) this.#signInError = error ? `the last sign-in failed: ${this.#wordsOf(error)}` : undefined;
  }

  /** A process failed to start, or ended by itself. It counts against a `culprit`, or with none, against everyone. */
  crashed(startedAt: number, error: unknown, culprit: Culprit | undefined): void {
    if (!culprit) return void this.#failedStarts.add(startedAt, this.#explain(error));
    const bySender = this.#crashes.getOrInsertComputed(culprit.session, () => new Map());
    bySender.getOrInsertComputed(culprit.sender, () => new Crashes()).add(startedAt, this.#explain(error));
  }

  /** Throws while a server that keeps failing is given a rest, from one caller or from all. */
  checkRested(caller?: Culprit): void {
    (caller ? this.#crashes.get(caller.session)?.get(caller.sender) : this.#failedStarts)?.checkRested();
  }

  failed(error: unknown): void {
    const config = this.#config;
    let signedOut = this.#failure?.signedOut;
    if (this.wantsSignIn(error)) {
      this.#catalog.showSignIn(this.signInAdvice);
      // That one sender has no account says nothing about the server.
      if (isPerSender(config) && (this.#catalog.wayToConnect || this.#accounts.anyAt(config))) return;
      if (!signedOut && this.#catalog.common && !isPerSender(config)) this.#listener.lapsed();
      signedOut = { stamp: this.#accounts.stamp(config) };
    }
    const message = this.#explain(error);
    if (message !== this.#failure?.message) this.#log.warn(message);
    const isOutage = error instanceof Fault && (error.kind === "unreachable" || error.kind === "outcome-unknown");
    this.#failure = { message, isOutage, signedOut };
    if (this.#catalog.common) this.#stored.write(this.#failure);
  }

  /** A failure as a caller is told it: with the server's name, and without its secrets. */
  faultFor(error: unknown, advice = ""): Fault {
    const [lead, words] = [`Server "${this.#config.name}"`, this.#explain(error) + advice];
    const message = words.startsWith(lead) ? words : `${lead}: ${words}`;
    return new Fault(error instanceof Fault ? error.kind : "unreachable", message);
  }

  /** The words of `faultFor`, for a place that names the server itself. */
  problemOf(error: unknown): string {
    return this.#explain(error).replace(`Server "${this.#config.name}": `, "");
  }

  wantsSignIn(error: unknown): boolean {
    const { target } = this.#config;
    return error instanceof Fault && error.kind === "unauthorized" && "signIn" in target && target.signIn !== undefined;
  }

  #clear(): void {
    this.#failure = this.#signInError = undefined;
    this.#stored.write(undefined);
  }

  #explain(error: unknown): string {
    return this.#wordsOf(error) + (this.wantsSignIn(error) ? ` ${this.signInAdvice}` : "");
  }

  #wordsOf(error: unknown): string {
    const { secrets, name } = this.#config;
    return withServerName(secrets.redact(stripVTControlCharacters(messageOf(error))), name);
  }
}
