"""Prints a Markdown table, and exits with 1 if a target is missed."""

import argparse
import importlib
import os
import platform
import tempfile
from pathlib import Path

BENCHMARKS = ["traffic", "frames", "look", "shots", "overhead", "scale", "startup", "reuse", "batch", "table"]
# These run real models for minutes, and most need footage, so they run only by name.
ON_REQUEST = [
    "calls",
    "search",
    "indexing",
    "runtime",
    "library",
    "recordings",
    "speech",
    "speakers",
    "names",
    "folder",
]
VERDICTS = {True: "yes", False: "NO", None: ""}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"some of: {', '.join(BENCHMARKS + ON_REQUEST)}"
    )
    default = Path(tempfile.gettempdir()) / "videoloop-benchmarks"
    parser.add_argument("--workdir", type=Path, default=default, help="keeps the generated videos")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS + ON_REQUEST):
        parser.error(f"no benchmark is called {', '.join(unknown)}")

    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| what | measured | target | met |\n|---|---|---|---|")
    all_met = True
    for name in arguments.names or BENCHMARKS:
        for row in importlib.import_module(f"benchmarks.{name}").measure(arguments.workdir):
            print(f"| {row.what} | {row.measured} | {row.target} | {VERDICTS[row.met]} |", flush=True)
            all_met &= row.met is not False
    raise SystemExit(not all_met)


if __name__ == "__main__":
    main()
