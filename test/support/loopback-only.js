// A preload that keeps a process on this machine: it listens on loopback alone, and reaches or looks up nothing else.
import dns from "node:dns";
import { syncBuiltinESMExports } from "node:module";
import net from "node:net";

const isLocal = (host) => !host || /^(localhost|127\.|::1$|::ffff:127\.)/.test(host);
const blocked = (host) => Object.assign(new Error(`getaddrinfo ENOTFOUND ${host} (blocked)`), { code: "ENOTFOUND" });

const { lookup } = dns;
dns.lookup = (host, ...rest) => (isLocal(host) ? lookup(host, ...rest) : process.nextTick(rest.at(-1), blocked(host)));
const lookupAsync = dns.promises.lookup;
dns.promises.lookup = (host, options) => (isLocal(host) ? lookupAsync(host, options) : Promise.reject(blocked(host)));
syncBuiltinESMExports();

const { connect } = net.Socket.prototype;
net.Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat();
  const host = typeof first === "object" ? first.host : typeof second === "string" && second;
  if (isLocal(host)) return connect.apply(this, args);
  process.nextTick(() => this.destroy(blocked(host)));
  return this;
};

const { listen } = net.Server.prototype;
net.Server.prototype.listen = function (port, ...rest) {
  const anywhere = /^\d+$/.test(`${port}`) && typeof rest[0] !== "string";
  return anywhere ? listen.call(this, port, "127.0.0.1", ...rest) : listen.call(this, port, ...rest);
};
