"""The graphs that `langgraph.json` serves. The server brings the checkpointer."""

from videoloop.graph.serving import build_folder_graph, build_graph

graph = build_graph()
folder_graph = build_folder_graph()
