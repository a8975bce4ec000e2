// The command that the conformance suite starts for each scenario. The test that runs the hub does the work.
// An `import` of this module would also load Node's fetch client, in each of a hundred processes.
const { request } = process.getBuiltinModule("node:http");
const [driver, url] = process.argv.slice(2);
const { MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_CONTEXT: context = "{}" } = process.env;
request(driver, { method: "POST" }, (response) => {
  process.exitCode = response.statusCode === 200 ? 0 : 1;
  response.pipe(process.stderr);
}).end(JSON.stringify({ url, scenario, context: JSON.parse(context) }));
