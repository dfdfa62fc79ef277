"""VideoLoop inside other agents and chats: LangChain tools, an MCP server, and Studio's chat tab."""
