"""An output folder's record of what is finished, so that a rerun skips that and nothing else."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from serlic_ros.io.folders import files_of
from serlic_ros.io.output import JOURNAL

State = list[tuple[int, int]]


class Journal:
    def __init__(self, folder: Path, settings: list[object]) -> None:
        self._path, self._settings = folder / JOURNAL, settings
        self._entries: dict[str, list[str]] = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            with suppress(ValueError):  # a kill may have cut a line short
                key, damage = json.loads(line)
                self._entries[key] = damage

    def finished(self, source: Path, target: Path) -> list[str] | None:
        """The damage found then, if these settings made this `target` from this `source`."""
        if not target.exists():
            return None
        return self._entries.get(self._key(state_of(source), target, target))

    def note(self, source_state: State, target: Path, draft: Path, damage: list[str]) -> None:
        """Call it before `draft` becomes `target`: an entry without its output does no harm."""
        with self._path.open("a", encoding="utf-8") as stream:
            stream.write("\n" + json.dumps([self._key(source_state, target, draft), damage]))

    def _key(self, source_state: State, target: Path, output: Path) -> str:
        name = target.relative_to(self._path.parent).as_posix()
        text = json.dumps([name, self._settings, source_state, state_of(output)])
        return hashlib.sha256(text.encode()).hexdigest()[:32]


def state_of(path: Path) -> State:
    """The size and time of change of each of its files."""
    return sorted((s.st_size, s.st_mtime_ns) for s in map(Path.stat, files_of(path)))
