"""The three roles (policy, analyst, orchestrator), played by chat models or by the embedded model."""
