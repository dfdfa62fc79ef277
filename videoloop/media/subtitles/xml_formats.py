"""Reads TTML (also called DFXP) and YouTube's timed text.

pysubs2 reads TTML too, but drops speakers and nested sections, and fails on `dur`, frames and ticks.
"""

import html
import itertools
import math
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring

from videoloop.media.subtitles.captions import Caption, Malformed, NotSubtitles, Reading, to_seconds

_OFFSET = re.compile(r"(\d{1,20}(?:\.\d+)?)(h|ms|m|s|f|t)")
_UNITS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
_WITH_FRAMES = re.compile(r"(\d+:\d\d:\d\d)[:;](\d\d)(?:\.\d+)?")


def read_xml(text: str) -> Reading:
    try:
        root = fromstring(text.strip())
    except ParseError as error:
        known = re.search(r"<(\w+:)?(tt|timedtext|transcript)\b", text)
        raise (Malformed(f"its XML is broken ({error})") if known else NotSubtitles()) from None
    for element in root.iter():  # Each edition of TTML has namespaces of its own.
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {name.rpartition("}")[2]: value for name, value in element.items()}
    if root.tag in ("timedtext", "transcript"):
        return _read_timed_text(root)
    if root.tag != "tt":
        raise NotSubtitles
    try:
        return _Ttml(root).read()
    except RecursionError:
        raise Malformed("its XML is nested too deeply") from None


def _read_timed_text(root: Element) -> Reading:
    """The formats that yt-dlp calls srv1, srv2 and srv3. Only the first counts seconds."""
    reading = Reading()
    for number, element in enumerate((each for each in root.iter() if each.tag in ("text", "p")), 1):
        keys, unit = (("start", "dur"), 1) if "start" in element.attrib else (("t", "d"), 1000)
        with reading.one_caption():
            start = to_seconds(element.get(keys[0]), f"caption {number}") / unit
            length = to_seconds(element.get(keys[1], 0), f"caption {number}") / unit
            reading.captions.append(Caption.of(start, start + max(length, 0), "".join(element.itertext())))
    return reading


class _Ttml:
    def __init__(self, root: Element) -> None:
        self._root = root
        self._names = {agent.get("id"): agent.findtext("name") for agent in root.iter("agent")}

    def read(self) -> Reading:
        reading = Reading()
        paths = itertools.chain.from_iterable(_paragraphs([body]) for body in self._root.findall("body"))
        for number, path in enumerate(paths, 1):
            with reading.one_caption():
                agent = next((each.get("agent") for each in reversed(path) if each.get("agent")), None)
                caption = Caption.of(*self._range(path, f"caption {number}"), self._text(path[-1], [agent]))
                reading.captions.append(caption.said_by(self._name(agent)))
        return reading

    def _range(self, path: list[Element], where: str) -> tuple[float, float]:
        """Each element's times count from its parent's start. An untimed paragraph takes its spans' times."""
        timed_spans = [span for span in path[-1].findall("span") if "begin" in span.attrib]
        if "begin" not in path[-1].attrib and timed_spans:
            starts, ends = zip(*(self._range([*path, span], where) for span in timed_spans), strict=True)
            return min(starts), max(ends)
        if not any(key in element.attrib for element in path for key in ("begin", "end", "dur")):
            raise Malformed(f"{where} has no time")
        start, end = 0.0, math.inf
        for element in path:
            if "end" in element.attrib:
                end = start + self._seconds(element.attrib["end"], where)
            start += self._seconds(element.get("begin", "0s"), where)
            if "dur" in element.attrib:
                end = start + self._seconds(element.attrib["dur"], where)
        return start, max(start, end)

    def _seconds(self, time: str, where: str) -> float:
        if offset := _OFFSET.fullmatch(time.strip()):
            return float(offset[1]) * self._unit(offset[2])
        if clock := _WITH_FRAMES.fullmatch(time.strip()):
            return to_seconds(clock[1], where) + int(clock[2]) * self._unit("f")
        return to_seconds(time, where)

    def _unit(self, name: str) -> float:
        """In seconds. A fault in the header's rates matters only to a time that needs them."""
        if name in _UNITS:
            return _UNITS[name]
        header = self._root.attrib
        if name == "t" and ("tickRate" in header or "frameRate" not in header):
            return 1 / _rate(header.get("tickRate", 1))
        times, over, *_ = [*re.split(r"[\s:/,]+", header.get("frameRateMultiplier", "").strip() or "1"), "1"]
        return _rate(over) / _rate(times) / _rate(header.get("frameRate", 30))

    def _text(self, element: Element, agents: list[str | None]) -> str:
        """In WebVTT's markup. `agents` ends with whoever spoke last."""
        parts = [_escaped(element.text)]
        for child in element:
            if child.tag == "br":
                parts.append("\n")
            elif child.tag == "span" and child.get("ruby") not in ("text", "textContainer", "delimiter"):
                if child.get("agent", agents[-1]) != agents[-1]:
                    agents.append(child.get("agent"))
                    parts.append(f"<v {_escaped(self._name(agents[-1]))}>")
                style = _escaped(" ".join(child.attrib.values()))[:150]
                parts.append(f"<span {style}>{self._text(child, agents)}</span>")
            parts.append(_escaped(child.tail))
        return "".join(parts)

    def _name(self, agent: str | None) -> str:
        return " and ".join(self._names.get(each) or each for each in (agent or "").split())


def _paragraphs(path: list[Element]) -> Iterator[list[Element]]:
    """Each paragraph, after the elements that hold it."""
    for child in path[-1]:
        if child.tag == "p":
            yield [*path, child]
        elif child.tag == "div":
            yield from _paragraphs([*path, child])


def _rate(value: object) -> float:
    if (rate := to_seconds(value, "its header")) <= 0:
        raise Malformed(f"its header gives {value!r} as a rate")
    return rate


def _escaped(text: str | None) -> str:
    return html.escape(re.sub(r"\s+", " ", text or ""), quote=False)
