"""The MCP server. It needs the extra rundelta[mcp], so nothing else imports it at start."""
