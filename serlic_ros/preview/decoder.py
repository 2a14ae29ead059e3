"""Previews to clouds."""

from __future__ import annotations

from serlic_ros.cloud import Cloud
from serlic_ros.codec.frame.container import checksum
from serlic_ros.codec.frame.wire import Reader, require
from serlic_ros.errors import FrameError
from serlic_ros.preview.editions import find_edition
from serlic_ros.preview.frame import read_frame, to_cloud
from serlic_ros.preview.octree import decode_octree
from serlic_ros.preview.references import References
from serlic_ros.preview.shading import decode_shades
from serlic_ros.preview.strays import read_strays


class PreviewDecoder:
    """Takes the frames of one encoder in turn. `skipped` counts those with no reference."""

    def __init__(self) -> None:
        self.skipped = 0
        self._references = References()
        self._reference: bytes | None = None

    def __call__(self, frame: bytes) -> Cloud | None:
        """The frame's voxels; None if its reference is not the last frame that was decoded."""
        try:
            return self._decode(frame)
        except MemoryError:
            raise FrameError("memory ran out for the preview's voxels") from None

    def _decode(self, frame: bytes) -> Cloud | None:
        envelope, settings, sections = read_frame(frame)
        if settings.reference not in (None, self._reference):
            self.skipped += 1
            return None
        grid, count = settings.grid, envelope.cloud.width
        references = self._references.moved(settings.motion) if settings.reference else References()
        readers = octree, shades, listed = [Reader(section) for section in sections]
        edition = find_edition(settings.edition)
        leaves = decode_octree(octree, grid, edition, references.tree(grid), count)
        levels = decode_shades(settings.shading, shades, sum(map(len, leaves)))
        strays = read_strays(listed, settings.shading)
        require(not any(reader.left for reader in readers), "bytes are left over in a section")
        xyz = grid.centres(leaves)
        cloud = to_cloud(envelope.cloud.header, settings, xyz, levels, strays)
        require(cloud.width == count, f"it has {cloud.width} voxels, and claims {count}")
        require(checksum(cloud.data) == envelope.data_checksum, "its voxels fail their checksum")
        self._references, self._reference = references.followed_by(xyz), checksum(frame)
        return cloud
