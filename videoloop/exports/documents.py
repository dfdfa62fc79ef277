"""The forms that people read: Markdown with its frames, one HTML page, and CSV."""

import json
import os
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from videoloop import wording
from videoloop.exports.selection import Selection
from videoloop.report.assets import inline
from videoloop.report.markdown import escaped, portable_markdown, render_markdown
from videoloop.report.moments import Excerpt, mentioned
from videoloop.report.templating import render
from videoloop.utils.progress import Progress
from videoloop.utils.spreadsheets import csv_bytes
from videoloop.utils.text import clock_span, lettered, seconds

FRAME_SIDE, MAX_FRAME_BYTES, MOST_PICTURED = 1280, 300_000, 200


def frames_folder(notes: Path) -> Path:
    return notes.with_name(f"{notes.stem}-frames")


@dataclass
class Notes:
    selection: Selection
    path: Path
    progress: Progress
    is_for_download: bool = False
    """It will be read on another machine, so a link has a file's name alone."""
    frames: dict[Path, bytes] = field(default_factory=dict)
    """The files that the Markdown shows."""

    def markdown(self) -> bytes:
        selection, result = self.selection, self.selection.result
        blocks = [f"> **Note:** {escaped(line)}" for line in selection.caveats]
        answer = self.option and escaped(self.option)
        if result and not answer:
            answer = portable_markdown(result.answer, self._link_at, lambda t: self._file(self._at(t)))
        heading, _, rest = answer.partition("\n") if answer.startswith("# ") else ("", "", answer)
        blocks = [heading or f"# {escaped(selection.title)}", *blocks, rest.strip()]
        if result and result.output is not None:
            blocks.append(f"```json\n{json.dumps(result.output, ensure_ascii=False, indent=2)}\n```")
        blocks += [f"- [{escaped(file.name)}]({self.url(file)})" for file in (result.files if result else [])]
        blocks += [f"## {self.heading}"] if result and selection.excerpts else []
        for one in selection.excerpts:
            when, link = clock_span(one.cited.start, one.cited.end), self.link(one)
            label = escaped(": ".join(filter(None, [one.label, one.cited.reason])))
            where = f"{escaped(one.name)}, {when}"
            blocks.append(f"**{f'[{where}]({link})' if link else where}** {escaped(one.cited.note)}")
            blocks[-1] += label and f" ({label})"
            if file := self._file(one, once=True):
                blocks.append(f"![The frame of moment {one.number}]({file})")
        blocks += map(escaped, self.closing)
        return ("\n\n".join(filter(None, blocks)) + "\n").encode(errors="replace")

    def html(self) -> bytes:
        text = result.answer if (result := self.selection.result) else ""
        answer = render_markdown(text, self._link_at, lambda time: self.inline(self._at(time)))
        return render("notes.html", notes=self, selection=self.selection, answer=answer).encode()

    def csv(self) -> bytes:
        rows: list[list[object]] = [["video", "start", "end", "note", "label", "reason"]]
        for one in self.selection.excerpts:
            cited, times = one.cited, (round(one.cited.start, 3), round(one.cited.end, 3))
            video = one.video.path if one.video else cited.video or one.name
            rows.append([str(video), *times, cited.note, one.label, cited.reason])
        return csv_bytes(rows)

    @property
    def option(self) -> str:
        """The chosen one. Its text is the user's, and never Markdown."""
        if not ((result := self.selection.result) and result.choice):
            return ""
        return ("" if result.found else f"{wording.BEST_GUESS}: ") + lettered(result.choice, result.answer)

    @property
    def heading(self) -> str:
        return wording.LEADS if self.selection.result and self.selection.result.leads else "Evidence"

    @property
    def closing(self) -> list[str]:
        lines, result = [*self.selection.problems], self.selection.result
        if len(self.selection.excerpts) > MOST_PICTURED:
            lines.append(f"Only the first {MOST_PICTURED} moments have frames.")
        if result:
            lines += [
                *wording.videos_tried(result.videos, wording.folder_of(result.videos)),
                wording.receipt(result),
            ]
        return list(dict.fromkeys(lines))

    def url(self, file: Path) -> str:
        try:
            relative = os.path.relpath(file.parent.resolve() / file.name, self.path.parent.resolve())
        except ValueError:  # On another of Windows' drives.
            return file.as_uri()
        return quote(file.name if self.is_for_download else Path(relative).as_posix())

    def link(self, one: Excerpt | None) -> str | None:
        return f"{self.url(one.video.path)}#t={seconds(one.cited.start)}" if one and one.video else None

    def inline(self, one: Excerpt | None) -> str | None:
        frame = self._frame(one)
        return inline(lambda: frame, FRAME_SIDE, MAX_FRAME_BYTES)

    def _frame(self, one: Excerpt | None) -> Path | bytes | None:
        """The frames in an answer have number 0."""
        if not one or one.number > MOST_PICTURED:
            return None
        self.progress("Taking frames", one.number / max(len(self.selection.excerpts), 1))
        return one.frame(FRAME_SIDE)

    def _at(self, time: float) -> Excerpt | None:
        source = self.selection.source
        return mentioned(source, self.selection.excerpts, time) if source else None

    def _link_at(self, time: float) -> str | None:
        return self.link(self._at(time))

    def _file(self, one: Excerpt | None, once: bool = False) -> str | None:
        """With `once`, a frame that the answer has shown is not shown again."""
        if not (one and (frame := self._frame(one))):
            return None
        jpeg = frame.read_bytes() if isinstance(frame, Path) else frame
        file = frames_folder(self.path) / f"{seconds(one.time)}s-{zlib.crc32(jpeg):08x}.jpg"
        if once and file in self.frames:
            return None
        self.frames[file] = jpeg
        return quote(file.relative_to(self.path.parent).as_posix())
