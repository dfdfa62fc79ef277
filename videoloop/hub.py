"""Weights from Hugging Face, fetched once."""

from collections.abc import Sequence
from pathlib import Path

from videoloop.errors import VideoLoopError


def download(repository: str, files: Sequence[str], otherwise: str) -> list[Path]:
    """Once a file is on disk, the network is not asked. `otherwise` says how to do without them."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    def fetch(file: str) -> Path:
        cached = try_to_load_from_cache(repository, file)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, file))

    try:
        return [fetch(file) for file in files]
    except Exception as error:  # The hub lets the errors of its HTTP and storage libraries through.
        raise VideoLoopError(
            f"Cannot download {repository} from Hugging Face ({type(error).__name__}). Check the connection "
            f"and the disk and run `hf download {repository} {' '.join(files)}`, or {otherwise}."
        ) from error
