"""The graph's nodes. Each takes the state and returns what it changed."""
