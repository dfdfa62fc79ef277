import pytest
from click.testing import CliRunner

from videoloop.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, **more: CliRunner().invoke(main, list(map(str, arguments)), **more)
