"""The graph. `wiring` and `state` are the loop, with `videoloop.nodes`; the rest serves them.

host         what the graph's owner chose: home, models, folders
hosting      the wrapper that gives each node its context
context      a node's view of its run, with `sources` for the video and words, and `tracker` for usage
intake       a request checked and stored as a run, with `following` for a follow-up
approval     an action held for a person
checkpoints  the default checkpointer
"""
