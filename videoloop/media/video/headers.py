"""Codec headers that an MP4 or FLV file replaces midway, as when a live stream changes its size.

FFmpeg hands the new header over once, with one packet. Here every keyframe needs it, since decoding
may start at any.
"""

import bisect
from collections.abc import Iterator, Sequence
from typing import Any

from av.packet import Packet, PacketSideData, packet_sidedata_type_from_literal

HeaderChange = tuple[int, str]
"""From this decoding stamp on, this header holds. It is in hexadecimal."""


def new_header(packet: "Packet[Any]") -> bytes | None:
    announces = packet.is_keyframe and packet.has_sidedata("new_extradata")
    return bytes(packet.get_sidedata("new_extradata")) if announces else None


class Headers:
    """An MP4 announces the header again after a seek. Other files do not, so their `changes` are listed."""

    def __init__(self, first: bytes | None, changes: Sequence[HeaderChange]) -> None:
        self._stamps = [stamp for stamp, _ in changes]
        self._listed = [first, *(bytes.fromhex(header) for _, header in changes)]
        self._announced: bytes | None = None

    def attached(self, packets: Iterator["Packet[Any]"]) -> Iterator["Packet[Any]"]:
        for packet in packets:
            if packet.is_keyframe and (header := self._header_of(packet)):
                kind = packet_sidedata_type_from_literal("new_extradata")
                data = PacketSideData(kind, len(header))  # type: ignore[call-arg, unused-ignore]
                data.update(header)
                packet.set_sidedata(data)
            yield packet

    def _header_of(self, keyframe: "Packet[Any]") -> bytes | None:
        if self._stamps:
            return self._listed[bisect.bisect_right(self._stamps, keyframe.dts or 0)]
        self._announced = new_header(keyframe) or self._announced
        return self._announced
