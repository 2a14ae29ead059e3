"""An output folder's record of what is finished, so that a rerun skips that and nothing else."""

import hashlib
import json
import os
import stat
from contextlib import suppress
from pathlib import Path

from serlic_ros.io.bags.storage import bag_suffix, sidecars
from serlic_ros.io.folders import JOURNAL, tree_of
from serlic_ros.io.output import OutputError

State = list[tuple[int, int, int]]


class Journal:
    def __init__(self, folder: Path, settings: list[object]) -> None:
        self._path, self._settings = folder / JOURNAL, settings
        self._entries: dict[str, list[str]] = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            with suppress(TypeError, ValueError):  # a kill may have cut a line short
                key, damage = json.loads(line)
                self._entries[key] = damage
        self._path.touch(0o600)  # its accounts of damage name files that may be private

    def finished(self, source_state: State, source: Path, target: Path) -> list[str]:
        """The damage found then. Raises unless these settings made `target` from this `source`."""
        damage = self._entries.get(self._key(source_state, target, target))
        if damage is None:
            raise OutputError(
                f"{target} exists, but was not made from {source} as it is now, with these "
                "settings; --force replaces it"
            )
        return damage

    def note(self, source_state: State, target: Path, draft: Path, damage: list[str]) -> None:
        """Call it before `draft` becomes `target`: an entry without its output does no harm."""
        with self._path.open("a", encoding="utf-8") as stream:
            stream.write("\n" + json.dumps([self._key(source_state, target, draft), damage]))

    def _key(self, source_state: State, target: Path, output: Path) -> str:
        name = target.relative_to(self._path.parent).as_posix()
        text = json.dumps([name, self._settings, source_state, state_of(output, follow=False)])
        return hashlib.sha256(text.encode()).hexdigest()[:32]


def state_of(path: Path, follow: bool) -> State:
    """The size, time of change and mode of each of its files. An input's links are followed."""
    status = os.stat(path, follow_symlinks=follow)  # noqa: PTH116
    if not stat.S_ISDIR(status.st_mode):
        # SQLite's readers touch the -shm file, which holds no data.
        beside = sidecars(path).items() if follow and stat.S_ISREG(status.st_mode) else ()
        found = [status, *(file.stat() for ending, file in beside if ending != "-shm")]
    else:
        found = [
            e.stat() if follow and bag_suffix(e) and e.is_file() else e.lstat()
            for e in tree_of(path)
        ]
    return sorted((s.st_size, s.st_mtime_ns, s.st_mode) for s in found)
