"""Runs in child processes that can be killed at a chosen point. They fork from one warm import."""

import multiprocessing
import os
import signal
import sys

import videoloop

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    ["videoloop.api", "langchain_openai", "langchain_google_genai", "openai.resources", "genai_prices.data"]
)


def spawn(function, *arguments, dying_in=None, **options):
    """Calls `videoloop.ask` or `videoloop.resume`. `dying_in` is a node's module and which visit is fatal."""
    child = _CONTEXT.Process(target=_call, args=(function, arguments, options, dying_in, dict(os.environ)))
    child.start()
    return child


def _call(function, arguments, options, dying_in, environment):
    os.environ.clear()
    os.environ.update(environment)
    if dying_in:
        sys.setprofile(_killer(*dying_in))
    try:
        getattr(videoloop, function)(*arguments, **options)
    except videoloop.RunFailed as failure:
        sys.exit(str(failure))


def _killer(node, visit):
    """Strikes as the node returns: the worst time, with all its work done and none of it checkpointed."""
    left = [visit]

    def watch(frame, event, _):
        if (
            event == "return"
            and frame.f_code.co_name == node
            and frame.f_globals["__name__"].endswith(f"nodes.{node}")
        ):
            left[0] -= 1
            if not left[0]:
                os.kill(os.getpid(), signal.SIGKILL)

    return watch
