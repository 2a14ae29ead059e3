"""Outputs on their way to their names. Small ones go to the disk in groups, which is far faster."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from serlic_ros.io.output import draft_folder, publish, sync_draft

_MAX_FILES, _MAX_BYTES = 64, 128 << 20  # of input, whose work a kill would lose
_SYNC_THREADS = 16  # a file system commits those that wait at the same time together


class _Unfinished(NamedTuple):
    path: Path
    source: Path
    target: Path
    guard: Callable[[], AbstractContextManager[None]]  # deals with its failure


class Drafts:
    def __init__(self, force: bool, owner: str) -> None:
        """`owner` is as for `draft_folder`."""
        self._force, self._owner, self._numbers = force, owner, count()
        self._waiting, self._bytes = list[_Unfinished](), 0
        self._folder: Path | None = None
        self._cleanup, self._threads = ExitStack(), ThreadPoolExecutor(_SYNC_THREADS)

    @contextmanager
    def new(
        self,
        source: Path,
        target: Path,
        size: int,
        guard: Callable[[], AbstractContextManager[None]],
    ) -> Iterator[Path]:
        """A private path to write to. It becomes `target` by the next `publish` at the latest."""
        is_full = len(self._waiting) >= _MAX_FILES or self._bytes + size > _MAX_BYTES
        is_elsewhere = not self._folder or self._folder.parent != target.parent
        if is_full or is_elsewhere:
            self.publish()
        if not self._folder:
            self._folder = self._cleanup.enter_context(draft_folder(target.parent, self._owner))
        path = self._folder / f"unfinished{next(self._numbers)}"
        yield path
        self._waiting.append(_Unfinished(path, source, target, guard))
        self._bytes += size

    def publish(self) -> None:
        syncs = [self._threads.submit(sync_draft, d.path, d.target) for d in self._waiting]
        waiting, self._waiting, self._bytes = self._waiting, [], 0
        for draft, sync in zip(waiting, syncs, strict=True):
            with draft.guard():
                sync.result()
                publish(draft.path, draft.target, self._force, draft.source)
        self._cleanup.close()
        self._folder = None

    def close(self) -> None:
        """Deletes what has not been published."""
        self._threads.shutdown(cancel_futures=True)
        self._cleanup.close()
