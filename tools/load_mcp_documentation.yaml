id: MCP_DOCS
description: Get the guide to writing and installing an MCP server. Use it only when the user wants one added.
when: mcp_servers
