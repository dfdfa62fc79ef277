"""VideoLoop inside other agents: a LangChain tool and an MCP server."""
