"""The folders of an output: private and writable while they fill, then like the input's."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from serlic_ros.convert.pairs import Pair
from serlic_ros.io.copies import keep_attributes, kept_mode
from serlic_ros.io.inputs import Folder
from serlic_ros.io.output import OutputError, sync

_ENTRY_RIGHTS = stat.S_IXGRP | stat.S_IXOTH


class OutputTree:
    def __init__(self, force: bool) -> None:
        self._force = force
        self.folders: dict[Path, tuple[Pair, int | None]] = {}  # open ones; a shared one's mode

    def open(self, pair: Pair) -> None:
        """A folder that holds other things too keeps its own mode, and takes no private input."""
        assert isinstance(pair.item, Folder)
        source, target, is_top = pair.item.path, pair.target, not self.folders
        if pair.item.error:
            raise pair.item.error
        is_link = target.is_symlink() and not is_top  # to write through it could reach anywhere
        if os.path.lexists(target) and (is_link or not target.is_dir()):
            if is_top or not self._force:
                advice = "" if is_top else "; --force replaces it"
                raise OutputError(f"{source} is a folder, but the output {target} is not{advice}")
            target.unlink()
        target.mkdir(stat.S_IRWXU, parents=True, exist_ok=True)
        mode, is_shared = stat.S_IMODE(target.stat().st_mode), pair.is_shared()
        wanted = mode if is_shared else mode & kept_mode(source.stat(), target.stat())
        if wanted | stat.S_IRWXU != mode:
            with suppress(PermissionError):
                target.chmod(wanted | stat.S_IRWXU)
        if (is_shared or target.stat().st_uid != os.geteuid()) and exposes(source, target):
            raise OutputError(
                f"{source} is private, but others can enter {target}; give a new folder"
            )
        self.folders[target] = pair, mode if is_shared else None

    def close(self) -> None:
        for target, (pair, own_mode) in reversed(self.folders.items()):
            sync(folder := target.resolve())
            if own_mode is None:
                keep_attributes(pair.item.path, folder)
            elif own_mode != stat.S_IMODE(folder.stat().st_mode):
                folder.chmod(own_mode)


def exposes(source: Path, target: Path) -> bool:
    """Whether the folder `target` lets others in, where `source` does not."""
    old, new = source.stat(), target.stat()
    return bool(new.st_mode & ~kept_mode(old, new) & _ENTRY_RIGHTS)
