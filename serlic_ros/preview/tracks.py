"""Previews from a recording, each decoded only when its cloud is wanted."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial

from serlic_ros.cloud import Cloud
from serlic_ros.codec.frame.container import checksum
from serlic_ros.preview.decoder import PreviewDecoder
from serlic_ros.preview.frame import read_frame


class PreviewTrack:
    """Takes the frames of one stream in turn. `skipped` counts those with no reference."""

    def __init__(self) -> None:
        self.skipped = 0
        self._chain = _Chain()
        self._reference: bytes | None = None

    def add(self, frame: bytes) -> Callable[[], Cloud] | None:
        """What gives the frame's cloud, at any later time; None if its reference is missing."""
        reference = read_frame(frame)[1].reference
        if reference is None:
            self._chain = _Chain()
        elif reference != self._reference:
            self.skipped += 1
            return None
        self._chain.frames.append(frame)
        self._reference = checksum(frame)
        return partial(self._chain.cloud, len(self._chain.frames) - 1)


class _Chain:
    """A key frame, and the frames that follow from it. In their order, each is decoded once."""

    def __init__(self) -> None:
        self.frames: list[bytes] = []
        self._decoder: PreviewDecoder | None = None
        self._done, self._lock = 0, threading.Lock()

    def cloud(self, number: int) -> Cloud:
        with self._lock:
            if not self._decoder or number < self._done:
                self._decoder, self._done = PreviewDecoder(), 0
            while self._done <= number:
                cloud = self._decoder(self.frames[self._done])
                self._done += 1
            assert cloud
            return cloud
