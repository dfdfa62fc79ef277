"""The graphs that `langgraph.json` serves. The server brings the checkpointer."""

from videoloop.graph.build import build_graph
from videoloop.graph.folder import build_folder_graph

graph = build_graph()
folder_graph = build_folder_graph()
