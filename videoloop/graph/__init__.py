"""The graph: `build` wires the nodes, and `runner` drives them for `ask`, `resume` and the command line."""
