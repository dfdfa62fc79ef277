"""prepare: list the videos, index what there is time for, and search for the question itself."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

from videoloop.errors import VideoLoopError
from videoloop.index import Source
from videoloop.index.names import NAMED, name_score
from videoloop.models.folder import (
    Listed,
)
from videoloop.nodes.folder.context import FolderContext
from videoloop.nodes.folder.finalize import failures
from videoloop.nodes.folder.leads import ENOUGH_TO_CHOOSE, sources_within
from videoloop.nodes.folder.state import FolderState
from videoloop.nodes.prepare import inherited_range
from videoloop.settings import Settings
from videoloop.utils.left_out import ListWithWarnings
from videoloop.utils.text import plural, well_formed


def prepare(state: FolderState, context: FolderContext) -> None:
    record, files = context.record, _files(context)
    state.listing = list(_listing(files, context))
    unbuilt = context.index.build(_sources_to_build(state, context))
    image = next((image.jpeg for image in context.question.images), None)
    found = context.index.search(record.question, image)
    state.ranking = list(found)
    state.warnings = [*inherited_range(record), *files.warnings, *dict.fromkeys([*unbuilt, *found.warnings])]
    if all(one.error for one in state.listing):
        cause = state.listing[0].error if state.listing else ""
        raise VideoLoopError(f"No video in {record.video} can be used. {cause}".strip())
    if gaps := state.unindexed():
        state.warnings.append(f"{gaps} `videoloop index` prepares a folder, for a better choice of videos.")
    for warning in [*state.warnings, *failures(state, record.video)]:
        context.notify(warning)


def _files(context: FolderContext) -> ListWithWarnings[Path]:
    """A file that was chosen and has gone stays in the list, so that the result says so."""
    places = [context.record.video / name for name in context.record.chosen or ["."]]
    listings = list(map(context.library.files_at, places))
    files = dict.fromkeys(path for listing in listings for path in listing)
    return ListWithWarnings(files, (warning for listing in listings for warning in listing.warnings))


def _listing(files: list[Path], context: FolderContext) -> Iterator[Listed]:
    record = context.record
    earlier = context.library.home.run(record.earlier[-1].run_id).status().videos if record.earlier else []
    runs = {os.path.realpath(one.video): one.run_id for one in earlier if one.answer is not None}
    for path in files:
        name = well_formed(given := path.relative_to(record.video).as_posix())
        error = None if name == given else "Its name is not valid UTF-8 text. Rename the file."
        yield Listed(name=name, error=error, earlier_run=runs.get(os.path.realpath(path)))


def _sources_to_build(state: FolderState, context: FolderContext) -> dict[int, list[Source]]:
    """For each video, what fits the wait. By default, none is left to be judged by its name alone."""
    settings, work = state.settings, context.index.survey()
    most = (settings.max_seconds or math.inf) / 2
    sources = sources_within(min(most, settings.longest_index_wait), work)
    wanted = dict.fromkeys(work, sources)
    unknown = {number: one for number, one in work.items() if state.video(number).name_only}
    more = [one for one in sources_within(most, unknown) if one in ENOUGH_TO_CHOOSE and one not in sources]
    is_named = any(name_score(one.name, context.record.question) == NAMED for one in state.listing)
    if more and len(work) > 1 and not is_named and settings.index_wait == Settings().index_wait:
        context.notify(
            f"Indexing {plural(len(unknown), 'video')} first, of which only the names are known. "
            "This is done once. To choose by name instead, give --index-wait 0."
        )
        wanted |= {number: [*sources, *more] for number in unknown}
    return wanted
