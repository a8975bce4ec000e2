import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { request as forward } from "node:http";
import { createServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { json } from "./fixtures/http-server.js";
import { httpServer, save, textOf } from "./support/basics.ts";
import { mockProvider } from "./support/providers.ts";
import { browse, signIn, startAuth } from "./support/sign-in.ts";
import { local, remote, test } from "./support/test.ts";

const failure = (pattern) => ({ code: 1, stdout: "", stderr: expect.stringMatching(pattern) });

/** A private CA, which is also its own server's and client's certificate. `listen` serves with it. */
function privateCa(home, { requestCert = false } = {}) {
  const [cert, key] = [home.file("cert.pem"), home.file("key.pem")];
  const how = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test -addext".split(" ");
  const names = "subjectAltName=IP:127.0.0.1,DNS:mcp.test,DNS:login.test";
  execFileSync("openssl", [...how, names, "-keyout", key, "-out", cert], { stdio: "ignore" });
  const listen = async (handler) => {
    const tls = { cert: readFileSync(cert), key: readFileSync(key), ca: readFileSync(cert), requestCert };
    const server = createServer(tls, handler);
    await once(server.listen(0, "127.0.0.1"), "listening");
    const { port } = server.address();
    return { port, origin: `https://127.0.0.1:${port}`, close: () => server.close().closeAllConnections() };
  };
  return { cert, key, listen };
}

/** A proxy that leads the names in `ports` to mocks on loopback, and nowhere else. Behind it, they count as public. */
async function proxyFor(home, ports) {
  const asked = [];
  const proxy = await httpServer((request, response) => {
    const { hostname, pathname: path } = new URL(request.url);
    asked.push(hostname);
    if (!ports[hostname]) return void response.writeHead(502).end();
    const { method, headers } = request;
    const relay = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    request.pipe(
      forward({ host: "127.0.0.1", port: ports[hostname], path, method, headers }, relay).on("error", () => {}),
    );
  });
  proxy.server.on("connect", ({ url }, socket) => {
    const [name] = url.split(":");
    asked.push(name);
    if (!ports[name]) return void socket.end("HTTP/1.1 502 Bad Gateway\r\n\r\n");
    const far = connect(ports[name], "127.0.0.1").on("error", () => socket.destroy());
    socket.on("error", () => far.destroy()).write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(far).pipe(socket);
  });
  home.keep(proxy);
  // By name, as a company's proxy is: a name with a private address.
  home.env.HTTPS_PROXY = home.env.HTTP_PROXY = `http://localhost:${proxy.port}`;
  return asked;
}

/** A server at https://mcp.test that signs in at https://login.test. */
async function publicServer(home, { published, server, ...options } = {}) {
  const { cert, listen } = privateCa(home);
  const url = "https://mcp.test/mcp";
  const provider = await mockProvider({
    issuer: "https://login.test",
    listen,
    published: { resource: url, ...published },
    server: { listen, challenge: () => "Bearer", ...server },
    ...options,
  });
  const asked = await proxyFor(home, { "mcp.test": provider.server.port, "login.test": provider.port });
  home.configure({ s: { url, caCert: cert } });
  return { ...home.keep(provider), url, cert, asked };
}

describe.concurrent("the way to a server", () => {
  test("a private CA and a client certificate, for the server and for its sign-in", async ({ home }) => {
    const { cert, key, listen } = privateCa(home, { requestCert: true });
    const { url } = home.keep(await mockProvider({ listen, server: { listen } }));
    const common = { url, auth: { clientId: "mine", clientSecret: "sesame", grant: "client_credentials" } };
    const mutual = { ...common, caCert: cert, clientCert: cert, clientKey: key };
    home.configure({ untrusting: common, anonymous: { ...common, caCert: cert }, mutual });
    const call = (name) => home.run("call", `${name}__echo`, "text=hi");
    expect(await call("untrusting")).toMatchObject(failure(/self.signed certificate/));
    expect(await call("anonymous")).toMatchObject(failure(/"anonymous"/));
    expect((await call("mutual")).stdout).toBe("hi\n");
  });

  test("HTTPS_PROXY carries calls and sign-in, unless NO_PROXY names the host", async ({ home }) => {
    const { url, cert, asked } = await publicServer(home);
    home.configure({
      s: { url, caCert: cert, auth: { clientId: "mine", clientSecret: "sesame", grant: "client_credentials" } },
    });
    expect(await home.run("call", "s__echo", "text=hi")).toMatchObject({ stdout: "hi\n", stderr: "" });
    expect(new Set(asked.splice(0))).toEqual(new Set(["mcp.test", "login.test"]));
    expect(await home.run("call", "s__echo", { env: { NO_PROXY: "mcp.test" } })).toMatchObject(failure(/blocked/));
    expect(asked).toEqual([]);
  });
});

test.concurrent("a server behind a TLS proxy that names itself with http: is signed in to", async ({ home }) => {
  const { cert, listen } = privateCa(home);
  const intercept = ({ url }, response) => {
    const inner = provider.server.origin.replace("https:", "http:");
    if (url === "/token") return json(response, ...provider.issue());
    const metadata = { issuer: inner, token_endpoint: `${inner}/token` };
    const published = { resource: `${inner}/mcp`, authorization_servers: [inner] };
    return url !== "/mcp" && json(response, 200, url.includes("protected-resource") ? published : metadata);
  };
  const provider = home.keep(await mockProvider({ server: { listen, intercept } }));
  const auth = { clientId: "mine", clientSecret: "sesame", grant: "client_credentials" };
  home.configure({ s: { url: provider.url, caCert: cert, auth } });
  expect(await home.run("call", "s__echo", "text=hi")).toMatchObject({ stdout: "hi\n", stderr: "" });
});

test.concurrent("a configured provider on plain HTTP gets a secret only on a private network", async ({ home }) => {
  const provider = home.keep(await mockProvider({ issuer: "http://login.test" }));
  await proxyFor(home, { "login.test": provider.port });
  const client = { clientId: "mine", clientSecret: "sesame", authorizationServerUrl: provider.origin };
  const { url } = provider;
  home.configure({ s: { url, auth: { ...client, grant: "client_credentials" } }, person: { url, auth: client } });
  expect(await home.run("call", "s__echo", "text=hi")).toMatchObject(failure(/plain HTTP.*needs HTTPS/));
  expect(await (await startAuth(home, "person")).outcome()).toMatchObject(failure(/plain HTTP.*needs HTTPS/));
  expect(provider.forms("/token")).toEqual([]);
  // Requests still go to the proxy alone.
  home.preload("names").env.NAMES = JSON.stringify({ "login.test": "10.0.0.5" });
  expect(await signIn(home, "s")).toMatchObject({ code: 0 });
});

describe.concurrent("a public server's metadata", () => {
  /** Each is given the origin of a service on this machine, which must hear nothing. */
  const LURES = {
    "resource metadata on this machine": (inner) => [
      { server: { challenge: () => `Bearer resource_metadata="${inner}/x"` } },
      /private address/,
    ],
    "an issuer on this machine, by name": (inner) => [
      { published: { authorization_servers: [inner.replace("127.0.0.1", "localhost")] } },
      /private address/,
    ],
    "a registration endpoint on this machine": (inner) => [
      { metadata: { registration_endpoint: inner } },
      /private address/,
    ],
    "a sign-in page on this machine": (inner) => [{ metadata: { authorization_endpoint: inner } }, /private address/],
    "a redirect to this machine": (inner) => [{ misbehave: () => [307, {}, { location: inner }] }, /"s"/],
    "an issuer on plain HTTP": () => [{ published: { authorization_servers: ["http://login.test"] } }, /plain HTTP/],
    "a link that is no web address": () => [
      { metadata: { authorization_endpoint: "clawspan-test:open" } },
      /not a web address/,
    ],
    "an endless answer": () => [{ metadata: { padding: "x".repeat(2 ** 21) } }, /too large/],
  };
  test.for(Object.keys(LURES))("is refused for %s", async (lure, { home }) => {
    const heard = home.keep(await httpServer());
    let connections = 0;
    heard.server.on("connection", (socket) => socket.destroy(void connections++));
    const [options, reason] = LURES[lure](`https://127.0.0.1:${heard.port}`);
    await publicServer(home, options);
    expect(await (await startAuth(home, "s")).outcome()).toMatchObject(failure(reason));
    expect(connections).toBe(0);
  });
});

describe.concurrent("names that lead to a private network", () => {
  const resolving = (home, names) => Object.assign(home.preload("names").env, { NAMES: JSON.stringify(names) });

  test.for([
    ["10.0.0.5", "10.0.0.6", undefined],
    ["203.0.113.5", "10.0.0.6", /private address/],
    ["10.0.0.5", "127.0.0.1", /private address/],
  ])("a server at %s names a provider at %s", async ([server, login, refusal], { home }) => {
    const { asked } = await publicServer(home);
    resolving(home, { "mcp.test": server, "login.test": login });
    const { link, outcome } = await startAuth(home, "s");
    expect([link?.split("?")[0], asked.includes("login.test")]).toEqual(
      refusal ? [undefined, false] : ["https://login.test/authorize", true],
    );
    if (refusal) expect(await outcome()).toMatchObject(failure(refusal));
  });

  test("a name that is public when it is checked, and private when it is used, is refused", async ({ home }) => {
    const heard = home.keep(await httpServer());
    let connections = 0;
    heard.server.on("connection", (socket) => socket.destroy(void connections++));
    await publicServer(home, { published: { authorization_servers: [`https://localhost:${heard.port}`] } });
    resolving(home, { localhost: "203.0.113.6" });
    expect(await (await startAuth(home, "s")).outcome()).toMatchObject(
      failure(/now resolves to an address that is not allowed/),
    );
    expect(connections).toBe(0);
  });
});

test("no secret reaches an output, a log or a file, whatever fails", async ({ home }) => {
  const MARK = "MARKER";
  const names = ["KEY", "HEADER", "QUERY", "PASSWORD", "ENV", "ARG", "CLIENT", "PEM", "CLAWSPAN_KEY"];
  save(home.dotenv, names.map((name) => `${name}=${MARK}/${name}+${name.length}`).join("\n"));
  // Each of these quotes all that it was sent.
  let mode = "";
  const quoting = ({ url, headers, message }, response) => {
    if (!mode || !url.startsWith("/mcp") || message?.id === undefined) return false;
    const basic = atob(/^Basic (.*)/.exec(headers.authorization)?.[1] ?? "");
    const quote = JSON.stringify({ url, headers, basic });
    const reply = (body) => json(response, 200, { jsonrpc: "2.0", id: message.id, ...body });
    if (mode === "rpc") return reply({ error: { code: -32000, message: quote, data: { quote } } });
    if (mode === "tool") return reply({ result: { isError: true, content: [{ type: "text", text: quote }] } });
    if (mode === "garbage") return response.writeHead(200, { "content-type": "application/json" }).end(quote.slice(1));
    return json(response, Number(mode), quote, {
      "www-authenticate": `Bearer error_description=${headers.authorization}`,
    });
  };
  let refusing = false;
  const misbehave = (path, form, { headers }) =>
    refusing && ["/token", "/revoke"].includes(path)
      ? [400, { error: "invalid_request", error_description: JSON.stringify({ form, headers }) }]
      : undefined;
  const keyed = await remote(home, { intercept: quoting });
  const provider = home.keep(await mockProvider({ prefix: MARK, misbehave, server: { intercept: quoting } }));
  const alone = { grant: "client_credentials" };
  const crash = "console.error(process.env.TOKEN, process.argv); console.log(process.env.TOKEN); process.exit(1)";
  const servers = {
    keyed: { url: `${keyed.url}?key=\${QUERY}`, apiKey: "${KEY}", headers: { "x-key": "${HEADER}" } },
    basic: { url: keyed.url.replace("//", `//me:${MARK}-password@`) },
    person: { url: provider.url },
    machine: { url: provider.url, auth: { ...alone, clientId: "machine", clientSecret: "${CLIENT}" } },
    signer: { url: provider.url, auth: { ...alone, clientId: "signer", privateKey: "${PEM}" } },
    pasted: { url: provider.url, auth: { ...alone, clientId: "pasted", privateKey: `${MARK}-mangled-key` } },
    local: { ...local(home), env: { TOKEN: "${ENV}" } },
    crashing: { command: process.execPath, args: ["-e", crash, "--", "--token=${ARG}"], env: { TOKEN: "${ENV}" } },
    missing: { command: "no-such-program", args: ["${ARG}"] },
    invalid: { url: "${PASSWORD}", requestTimeoutMs: "${KEY}" },
  };
  const hub = await home.configure(servers, { debug: true, recordPayloads: true }).serve();
  const client = await hub.connect();
  const seen = [await signIn(home, "person")];
  const callAll = async () => {
    for (const name of Object.keys(servers)) {
      seen.push(await client.call(`${name}__count`).catch(({ message, data }) => ({ message, data })));
    }
  };
  await callAll();
  expect(textOf(await client.call("person__count"))).toBe("2");
  for (mode of ["rpc", "tool", "garbage", "400", "401", "403", "500"]) await callAll();
  mode = "";
  refusing = true;
  provider.expire();
  await callAll();
  seen.push(await client.call("local__crash", { words: "bye" }));
  const auth = await startAuth(home, "person");
  seen.push((await browse(auth.link)).text, await auth.outcome());
  for (const args of [["servers"], ["logs", "-n", "9999"], ["doctor"], ["logout", "person"]])
    seen.push(await home.run("--json", ...args));
  await hub.close();

  const output = JSON.stringify([seen, hub.stdout, hub.stderr]);
  // The secrets were sent, and were quoted.
  for (const label of ["KEY", "HEADER", "QUERY", "ENV", "ARG", "token", "code", "clientSecret"])
    expect(output).toContain(`[${label}]`);
  const files = readdirSync(home.folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((file) => file !== home.dotenv && file !== home.config);
  const everything = [output, ...files.map((file) => readFileSync(file, "latin1"))].join("\n");
  const decoded = everything.replace(/Basic ([\w+/]{8,}=*)/g, (_, pair) => Buffer.from(pair, "base64").toString());
  expect(decoded.match(new RegExp(`.{0,80}${MARK}.{0,30}`, "g"))).toBeNull();
});
