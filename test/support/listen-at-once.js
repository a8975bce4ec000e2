// A preload for the conformance suite, whose mocks read their port straight after `listen(0)`. Kept to loopback, they
// would bind only after a look-up of that address, so this answers the look-up at once.
import dns from "node:dns";

const { lookup } = dns;
dns.lookup = (host, options, done) =>
  host === "127.0.0.1" && options?.all ? done(null, [{ address: host, family: 4 }]) : lookup(host, options, done);
