"""The graph that `langgraph.json` serves. The server brings the checkpointer."""

from videoloop.graph.build import build_graph

graph = build_graph()
