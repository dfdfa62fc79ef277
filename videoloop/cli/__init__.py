"""The `videoloop` command. Commands import their work when they run, which keeps `--help` instant."""

import atexit
import gc

import click

from videoloop.cli.ask import ask, demo, resume
from videoloop.cli.doctor import doctor
from videoloop.cli.evaluate import evaluate
from videoloop.cli.export import export
from videoloop.cli.failures import PlainFailures
from videoloop.cli.flags import verbose
from videoloop.cli.frames import frames
from videoloop.cli.report import reel, report
from videoloop.cli.search import index, search
from videoloop.cli.serve import mcp, serve
from videoloop.cli.stored import remove, runs, show
from videoloop.cli.suite import suite
from videoloop.cli.table import table
from videoloop.cli.transcript import transcript
from videoloop.utils.allocator import share_one_heap


@click.group(
    cls=PlainFailures,
    commands=[
        *(ask, table, serve, resume, runs, show, report, reel, export, remove),
        *(index, search, transcript, frames),
        *(evaluate, suite, mcp, demo, doctor),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="videoloop")
def main() -> None:
    """Ask a question about a video hours long and get an answer with the moments that prove it.

    \b
    videoloop demo
    videoloop serve ~/Videos
    videoloop ask talk.mp4 "Which chart follows the demo?"
    """
    share_one_heap()
    # Our libraries' thousands of modules are not garbage. Python would walk them again and again as they
    # load, and once more at exit, which takes longer than looking at 32 frames.
    gc.set_threshold(*gc.get_threshold()[:2], 100)
    atexit.register(gc.freeze)


for command in (main, *main.commands.values()):
    verbose(command)
