"""Weights from Hugging Face, fetched once."""

from pathlib import Path

from videoloop.errors import VideoLoopError


def download(repository: str, file: str, what: str) -> Path:
    """Once the file is on disk, the network is not asked."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, file), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, file))
    except Exception as error:  # The hub lets the errors of its HTTP and storage libraries through.
        raise VideoLoopError(
            f"Cannot download {what} from Hugging Face ({type(error).__name__}). "
            f"Check the connection and the disk, and run `hf download {repository} {file}`."
        ) from error
