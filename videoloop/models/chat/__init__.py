"""The three roles on any LangChain chat model."""
