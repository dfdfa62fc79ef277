"""`ask`, `aask` and `resume`."""

import asyncio
from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.base import BaseCheckpointSaver

from videoloop.graph.host import Host, PathLike
from videoloop.request import Request
from videoloop.result import Result
from videoloop.runner import Runner
from videoloop.settings import Settings


def ask(
    video: PathLike,
    question: str,
    *,
    options: Sequence[str] | None = None,
    subtitles: PathLike | None = None,
    images: Sequence[PathLike] | None = None,
    settings: Settings | None = None,
    run_id: str | None = None,
    model: BaseChatModel | None = None,
    memory_model: BaseChatModel | None = None,
    base_url: str | None = None,
    home: PathLike | None = None,
    checkpointer: BaseCheckpointSaver[Any] | None = None,
    allow_unsandboxed: bool = False,
) -> Result:
    """Answer a question about a video.

    Raises ValueError for input that cannot be used, before any model is called, and `RunFailed` when a run
    stops without an answer.
    """
    request = Request.checked(
        {"video": video, "question": question, "options": options, "subtitles": subtitles, "images": images}
    )
    host = Host.configured(
        home=home,
        model=model,
        memory_model=memory_model,
        base_url=base_url,
        allow_unsandboxed=allow_unsandboxed,
    )
    return Runner(host, checkpointer).start(request, Settings.model_validate(settings or {}), run_id)


async def aask(
    video: PathLike,
    question: str,
    *,
    options: Sequence[str] | None = None,
    subtitles: PathLike | None = None,
    images: Sequence[PathLike] | None = None,
    settings: Settings | None = None,
    run_id: str | None = None,
    model: BaseChatModel | None = None,
    memory_model: BaseChatModel | None = None,
    base_url: str | None = None,
    home: PathLike | None = None,
    checkpointer: BaseCheckpointSaver[Any] | None = None,
    allow_unsandboxed: bool = False,
) -> Result:
    """`ask` for async code, with the same arguments. If cancelled, it stops after the current node."""
    request = Request.checked(
        {"video": video, "question": question, "options": options, "subtitles": subtitles, "images": images}
    )
    host = Host.configured(
        home=home,
        model=model,
        memory_model=memory_model,
        base_url=base_url,
        allow_unsandboxed=allow_unsandboxed,
    )
    runner = Runner(host, checkpointer)
    try:
        return await asyncio.to_thread(runner.start, request, Settings.model_validate(settings or {}), run_id)
    except asyncio.CancelledError:
        runner.control.request_drain()
        raise


def resume(
    run_id: str,
    *,
    settings: Settings | None = None,
    video: PathLike | None = None,
    model: BaseChatModel | None = None,
    memory_model: BaseChatModel | None = None,
    base_url: str | None = None,
    home: PathLike | None = None,
    checkpointer: BaseCheckpointSaver[Any] | None = None,
    allow_unsandboxed: bool = False,
) -> Result:
    """Continue a run from its last checkpoint, or return its result if it has one.

    The fields that `settings` was given override the stored ones. `video` points to a file that has
    moved. An app passes its own models and checkpointer again.
    """
    host = Host.configured(
        home=home,
        model=model,
        memory_model=memory_model,
        base_url=base_url,
        allow_unsandboxed=allow_unsandboxed,
    )
    return Runner(host, checkpointer).resume(run_id, Settings.model_validate(settings or {}), video)
