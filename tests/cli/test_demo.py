import json

import pytest
from click.testing import CliRunner

from videoloop.cli import main


@pytest.mark.weights
def test_the_demo_finds_its_sign_and_writes_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ran = CliRunner().invoke(main, ["demo", "--json"], catch_exceptions=False)

    result = json.loads(ran.stdout)
    assert result["answer"] == "42" and 197 <= result["evidence"][0]["start"] < 205
    assert "data:video/mp4" in (tmp_path / "videoloop-demo.html").read_text()
