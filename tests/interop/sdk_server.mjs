// Usage: node sdk_server.mjs old|new
// A server with one tool, on either generation of the TypeScript SDK, for the checker to pass.
function build(McpServer) {
  const server = new McpServer({ name: "peer", version: "1" });
  server.registerTool("hello", { description: "Greet." }, () => ({ content: [{ type: "text", text: "Hello!" }] }));
  return server;
}

if (process.argv[2] === "old") {
  const { McpServer } = await import("@modelcontextprotocol/sdk/server/mcp.js");
  const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
  await build(McpServer).connect(new StdioServerTransport());
} else {
  const { McpServer } = await import("@modelcontextprotocol/server");
  const { serveStdio } = await import("@modelcontextprotocol/server/stdio");
  serveStdio(() => build(McpServer));
}
