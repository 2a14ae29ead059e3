"""Lists among the properties of a binary PLY's vertices. No field holds one, so they go apart."""

from typing import Literal, NamedTuple

from serlic_ros.cloud import Cloud
from serlic_ros.errors import ReadError
from serlic_ros.io.scans.blobs import deflate, inflate


class VertexList(NamedTuple):
    position: int  # single properties before it
    offset: int  # their bytes
    count_size: int
    item_size: int
    byte_order: Literal["big", "little"]

    def end(self, data: bytes | memoryview, start: int) -> int:
        items = start + self.count_size
        end = items + self.item_size * int.from_bytes(data[start:items], self.byte_order)
        if end > len(data):
            raise ReadError(f"it is cut short: a vertex's list needs {end} bytes of {len(data)}")
        return end


def take_lists(
    body: memoryview, count: int, step: int, lists: list[VertexList]
) -> tuple[bytes, bytes, bytes]:
    """The points of `step` bytes, their lists, and the rest."""
    points, taken, at = bytearray(), bytearray(), 0
    for number in range(count):
        for entry in lists:
            start = at + number * step + entry.offset - len(points)
            points += body[at:start]
            at = entry.end(body, start)
            taken += body[start:at]
    end = at + count * step - len(points)
    if end > len(body):
        raise ReadError(f"it is cut short: its vertices need {end} bytes of {len(body)}")
    return bytes(points + body[at:end]), deflate(bytes(taken)), bytes(body[end:])


def put_lists(cloud: Cloud, between: bytes, lists: list[VertexList]) -> bytes:
    body, taken, at, done = bytearray(), inflate(between), 0, 0
    for number in range(cloud.width):
        for entry in lists:
            upto, end = number * cloud.point_step + entry.offset, entry.end(taken, at)
            body += cloud.data[done:upto] + taken[at:end]
            done, at = upto, end
    return bytes(body + cloud.data[done:])
