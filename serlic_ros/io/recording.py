"""Any frame of any input, by its number or its time."""

from __future__ import annotations

import operator
import os
import threading
import warnings
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

from serlic_ros.cloud import Cloud
from serlic_ros.errors import CloudError, MissingReferenceError, ReadError
from serlic_ros.io.blocks import Shelf, find_blocks
from serlic_ros.io.entries import Entry, RecordedCloud
from serlic_ros.io.reader import read_errors
from serlic_ros.io.scans.raw import checked_columns
from serlic_ros.io.stamps import StampSearch

if TYPE_CHECKING:
    from serlic_ros.preview import PreviewTrack


class Frames(Sequence[RecordedCloud]):
    """Some frames of a recording. Each is read and decoded when it is asked for."""

    def __init__(self, entry: Callable[[int], Entry], numbers: range) -> None:
        self._entry, self.numbers = entry, numbers

    def __len__(self) -> int:
        return len(self.numbers)

    @overload
    def __getitem__(self, index: SupportsIndex) -> RecordedCloud: ...
    @overload
    def __getitem__(self, index: slice) -> Frames: ...
    def __getitem__(self, index: SupportsIndex | slice) -> RecordedCloud | Frames:
        if isinstance(index, slice):
            return Frames(self._entry, self.numbers[index])
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no frame {index} among {len(self)}; they count from 0")
        return self._entry(self.numbers[index]).cloud()

    def __iter__(self) -> Iterator[RecordedCloud]:
        return filter(None, (self.loader(index)() for index in range(len(self))))

    def __eq__(self, other: object) -> bool:
        """As a list of its clouds would compare."""
        if not isinstance(other, Frames | list):
            return NotImplemented
        return len(self) == len(other) and all(map(operator.eq, self, other))

    __hash__ = None  # type: ignore[assignment]

    def loader(self, index: int) -> Callable[[], RecordedCloud | None]:
        """Reads a frame now, and leaves decoding it to the result, which any thread may call.

        That gives None for a frame that `read` would leave out, and then this warns.
        """
        try:
            return self._entry(self.numbers[index]).cloud
        except (CloudError, MissingReferenceError) as error:
            warnings.warn(f"left out frame {self.numbers[index]}: {error}", stacklevel=2)
            return lambda: None


class Recording(Frames):
    """The clouds of a bag, a scan file or a folder, compressed or not, in the order of `read`.

    Opening it reads only the index of each bag; one that has none is read through once.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        topic: str | None = None,
        columns: str | Iterable[str] | None = None,
    ) -> None:
        self.path = Path(path)
        self._reader = _FrameReader(self.path, topic, columns)
        super().__init__(self._reader.entry, range(self._reader.starts[-1]))

    def __repr__(self) -> str:
        return f"<Recording of {len(self)} frames: {self.path}>"

    def __enter__(self) -> Recording:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def topics(self) -> list[str]:
        """Those that its frames are stored on."""
        return sorted({name for block in self._reader.blocks for name in block.counts if name})

    def at(self, time: Any) -> RecordedCloud:
        """The cloud whose header's stamp is nearest `time`: seconds, or another stamp."""
        return self[self.number_at(time)]

    def number_at(self, time: Any) -> int:
        if hasattr(time, "nanosec"):
            return self._reader.nearest(time.sec * 10**9 + time.nanosec)
        time = float(time)
        return self._reader.nearest(int(time) * 10**9 + round((time - int(time)) * 1e9))

    def close(self) -> None:
        """Delete the unpacked copy of a zstd file now, and not when the recording is dropped."""
        self._reader.close()


class _FrameReader:
    def __init__(self, path: Path, topic: str | None, columns: str | Iterable[str] | None) -> None:
        self._path, self._shelf = path, Shelf()
        self.blocks = find_blocks(path, topic, checked_columns(columns), self._shelf)
        self.starts = [0, *accumulate(sum(block.counts.values()) for block in self.blocks)]
        self.__setstate__({})

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None, "_tracks": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._lock = threading.Lock()
        self._tracks: dict[str | None, tuple[int, PreviewTrack]] = {}  # and each one's last frame

    def entry(self, number: int) -> Entry:
        with self._lock, read_errors(self._path):
            block, place = self._place(number)
            entry = self.blocks[block].entry(place)
            if entry.is_preview():  # decoded now, since each needs the one before
                return entry._replace(content=self._preview(number, entry)())
        return entry

    def nearest(self, time: int) -> int:
        with self._lock, read_errors(self._path):
            found = self._search.nearest(time)
        if not found:
            raise ReadError(f"{self._path}: its clouds have no stamps; ask for a frame's number")
        return self.starts[found[0]] + found[1]

    def close(self) -> None:
        with self._lock:
            self._shelf.close()

    @cached_property
    def _search(self) -> StampSearch:
        return StampSearch(self.blocks)

    def _place(self, number: int) -> tuple[int, int]:
        block = bisect_right(self.starts, number) - 1
        return block, number - self.starts[block]

    def _preview(self, number: int, entry: Entry) -> Callable[[], Cloud]:
        """Goes back to its key frame, or to the preview that was asked for last."""
        from serlic_ros.preview import PreviewTrack, describe_preview

        last, track = self._tracks.pop(entry.topic, (-1, PreviewTrack()))
        frames = []
        for earlier, frame in self._previews_back(number, entry.topic or ""):
            if earlier == last != number:
                break
            frames.append(frame)
            if describe_preview(frame).is_key:
                break
        else:
            track = PreviewTrack()
        decode = [track.add(frame) for frame in reversed(frames)][-1]
        self._tracks[entry.topic] = number, track
        if not decode:
            raise MissingReferenceError(
                f"{entry.path}: the preview needs an earlier frame, which is missing"
            )
        return decode

    def _previews_back(self, number: int, topic: str) -> Iterator[tuple[int, bytes]]:
        for earlier in range(number, -1, -1):
            position, place = self._place(earlier)
            if topic in (block := self.blocks[position]).counts and block.topics()[place] == topic:
                entry = block.entry(place)
                if isinstance(entry.content, bytes) and entry.is_preview():
                    yield earlier, entry.content
