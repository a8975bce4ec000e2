// All that needs the SDK. The hub loads it when it first reaches for an account.
export { Account } from "../auth/account.ts";
export { SignIn } from "../auth/sign-in.ts";
