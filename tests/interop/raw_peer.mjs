// Usage: node raw_peer.mjs old|new COMMAND ARGS...
// Talks to the hello server with one of the TypeScript clients, and prints what it saw as JSON.
const [which, command, ...args] = process.argv.slice(2);
const [main, stdio, options] = {
  old: ["sdk/client/index.js", "sdk/client/stdio.js", {}],
  new: ["client", "client/stdio", { versionNegotiation: { mode: "auto" } }],
}[which];
const { Client } = await import(`@modelcontextprotocol/${main}`);
const { StdioClientTransport } = await import(`@modelcontextprotocol/${stdio}`);

const client = new Client({ name: "peer", version: "1" }, options);
const errors = [];
client.onerror = (error) => errors.push(String(error));
await client.connect(new StdioClientTransport({ command, args }));
const seen = {
  tools: (await client.listTools()).tools.map((tool) => tool.name),
  greeting: (await client.callTool({ name: "hello", arguments: { name: "Zoë" } })).content[0].text,
  badArgument: (await client.callTool({ name: "hello", arguments: {} })).isError,
  unknownTool: await client.callTool({ name: "other", arguments: {} }).catch((error) => error.code),
  errors,
};
await client.close();
console.log(JSON.stringify(seen));
