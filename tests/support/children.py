"""Child processes that fork from one warm import, and can be killed at a chosen point."""

import gc
import json
import multiprocessing
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType

import videoloop
from support.shortcuts import brief_and_check, read_text_on_screen, skip_flushes

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        *("videoloop.api", "videoloop.cli", "videoloop.graph.runner", "videoloop.index.screens"),
        *("langchain.chat_models", "langchain_openai", "langchain_google_genai", "openai.resources"),
        *("genai_prices.data", "huggingface_hub.file_download", "iso639", "pytest"),
    ]
)


def spawn(function, *arguments, dying_in=None, **options):
    """Calls `videoloop.ask` or `videoloop.resume`. `dying_in` is a node's module and which visit is fatal."""
    child = _CONTEXT.Process(target=_call, args=(function, arguments, options, dying_in, dict(os.environ)))
    child.start()
    return child


def run_python(code, *arguments):
    """The exit code, stdout and stderr of `python -c`."""
    readers, writers = zip(_CONTEXT.Pipe(duplex=False), _CONTEXT.Pipe(duplex=False), strict=True)
    child = _CONTEXT.Process(target=_run, args=(code, list(map(str, arguments)), writers, dict(os.environ)))
    child.start()
    for writer in writers:
        writer.close()
    with ThreadPoolExecutor() as pool:
        printed = pool.map(_read_all, readers)
        child.join(240)
        child.kill()
        return child.exitcode, *printed


def run_command(*arguments, first=""):
    """The exit code, the JSON on stdout, and stderr of `videoloop`. `first` is Python to run before it."""
    code, out, err = run_python(
        f"{first}\nfrom videoloop.cli import main\nmain(prog_name='videoloop')", *arguments
    )
    return code, json.loads(out) if out else None, err


def _read_all(reader):
    with reader, open(reader.fileno(), closefd=False) as stream:
        return stream.read()


def _settle_in(environment):
    gc.freeze()
    gc.set_threshold(20_000)
    os.environ.clear()
    os.environ.update(environment)
    skip_flushes()
    read_text_on_screen(really=False)
    brief_and_check(by_default=bool(os.environ.get("BRIEF_AND_CHECK")))


def _run(code, arguments, writers, environment):
    _settle_in(environment)
    sys.stdout, sys.stderr = (
        os.fdopen(os.dup2(writer.fileno(), descriptor), "w", closefd=False)
        for descriptor, writer in enumerate(writers, 1)
    )
    sys.argv[1:] = arguments
    main = sys.modules["__main__"] = ModuleType("__main__")
    exec(code, vars(main))


def _call(function, arguments, options, dying_in, environment):
    _settle_in(environment)
    if dying_in:
        sys.settrace(_killer(*dying_in))
    try:
        getattr(videoloop, function)(*arguments, **options)
    except videoloop.RunFailed as failure:
        sys.exit(str(failure))


def _killer(node, visit):
    """Strikes as the node returns: the worst time, with all its work done and none of it checkpointed."""
    left = [visit]

    def on_call(frame, *_):
        is_node = frame.f_code.co_name == node and frame.f_globals["__name__"].endswith(f"nodes.{node}")
        return in_node if is_node else None

    def in_node(frame, event, _):
        if event == "return":
            left[0] -= 1
            if not left[0]:
                os.kill(os.getpid(), signal.SIGKILL)
        return in_node

    return on_call
