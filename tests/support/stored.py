"""Homes that an earlier release stored, set up for a test."""

import json
import shutil

from click.testing import CliRunner

from support.process import ROOT
from videoloop.cli import main

STORED_AT = "/tmp/videoloop"


def restore(name, home):
    """Copies a home from `tests/data`. Its JSON files then name the videos where they have been copied to.

    Checkpoints keep their old paths, as they do for a user who has moved the videos.
    """
    shutil.copytree(ROOT / "tests/data" / name, home)
    for path in [*home.glob("runs/**/*.json"), *home.glob("web/**/*.json")]:
        path.write_text(path.read_text().replace(STORED_AT, home.as_posix()))
    return home


def command(*arguments):
    ran = CliRunner().invoke(main, [*map(str, arguments), "--json"])
    assert ran.exit_code == 0, ran.stderr
    return json.loads(ran.stdout)
