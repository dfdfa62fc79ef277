import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has its own data folder and none of the developer's keys or settings."""
    for name in list(os.environ):
        if name.startswith(("VIDEOLOOP_", "OPENAI_", "GOOGLE_", "GEMINI_", "LANGSMITH_", "LANGCHAIN_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("VIDEOLOOP_HOME", str(tmp_path / "home"))
    return tmp_path / "home"
