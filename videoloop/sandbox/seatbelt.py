"""macOS's Seatbelt, through `sandbox-exec`. Untested on a Mac: the self-test decides whether it is used."""

import sys
from pathlib import Path

from videoloop.sandbox.base import Sandbox
from videoloop.sandbox.job import Stage

_PROFILE = """
(version 1)
(deny default)
(allow process-fork process-exec file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
; Not every sysctl: kern.procargs2 holds the environment of other processes.
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.version" "kern.hostname" "kern.argmax" "kern.maxfilesperproc" "kern.usrstack64"))
(allow file-read* (literal "/" "/dev/random" "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null" "/dev/zero") (subpath "/dev/fd"))
"""

_SYSTEM = (
    # Not all of /System: the user's own disk is mounted under it.
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/Library/Fonts"),
    *("/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select", "/usr/share"),
    "/private/etc/apache2/mime.types",
    *(
        f"{homebrew}/{name}"
        for homebrew in ("/opt/homebrew", "/usr/local")
        for name in ("Cellar", "opt", "lib")
    ),
)


class Seatbelt(Sandbox):
    name = "seatbelt"

    def wrap(self, stage: Stage) -> list[str]:
        # A framework build keeps the real interpreter beside its `lib` folder.
        framework = [Path(sys.base_prefix, name) for name in ("Python", "Python3", "Resources")]
        readable = (*map(Path, _SYSTEM), *framework, *stage.readable)
        grants = [("file-read* file-map-executable", path) for path in readable if path.exists()]
        grants += [("file-read* file-write*", path) for path in stage.writable]
        # Paths go in as parameters, so no file name is ever read as part of the profile.
        rules = [f'(allow {rights} (subpath (param "P{n}")))' for n, (rights, _) in enumerate(grants)]
        parameters = [word for n, (_, path) in enumerate(grants) for word in ("-D", f"P{n}={path.resolve()}")]
        return ["/usr/bin/sandbox-exec", "-p", _PROFILE + "\n".join(rules), *parameters, *stage.command]
