// All that needs the SDK or an HTTP client. The hub loads it when it first reaches for a server.
export { Account } from "../auth/account.ts";
export { SignIn } from "../auth/sign-in.ts";
export { Source } from "./source.ts";
