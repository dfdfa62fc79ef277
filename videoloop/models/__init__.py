"""The three roles (policy, analyst, orchestrator), and the chat models that play them."""
