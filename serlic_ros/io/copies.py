"""Copy an entry of a folder as what it is, and give an output its input's owner, mode and times."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from serlic_ros.io.bags.storage import sidecars
from serlic_ros.io.folders import is_folder, tree_of

_REFUSALS = (errno.EPERM, errno.EINVAL, errno.ENOTSUP, errno.ENOSYS)


def copy_entry(source: Path, target: Path) -> None:
    """A folder is made empty, and a link is not followed."""
    status = source.lstat()
    if stat.S_ISLNK(status.st_mode):
        os.symlink(os.readlink(source), target)  # noqa: PTH115, PTH211 - Path would tidy its text
    elif stat.S_ISDIR(status.st_mode):
        target.mkdir()
    elif stat.S_ISREG(status.st_mode):
        shutil.copyfile(source, target)
    else:
        os.mknod(target, stat.S_IFMT(status.st_mode) | 0o600, status.st_rdev)


def copy_whole(source: Path, target: Path) -> None:
    """A file with its sidecars, or a folder with all that it holds. `source` may be a link."""
    if source.is_dir():
        target.mkdir()
        for entry in tree_of(source):
            copy_entry(entry, target / entry.relative_to(source))
        return
    shutil.copyfile(source, target)
    for ending, file in sidecars(source).items():
        shutil.copyfile(file, f"{target}{ending}")
        keep_attributes(file, Path(f"{target}{ending}"))


def keep_all_attributes(source: Path, target: Path) -> None:
    """Of a file, or of a folder and each of its entries that `target` has."""
    for entry in reversed(tree_of(target)) if is_folder(target) else ():
        keep_attributes(source / entry.relative_to(target), entry)
    keep_attributes(source, target)


def keep_attributes(source: Path, target: Path) -> None:
    """As far as the user's rights and the file system allow; `verify` tells what they did not."""
    follow = not target.is_symlink()
    old, new = source.stat() if follow else source.lstat(), target.lstat()
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        for owner in (-1, old.st_uid):  # anyone may keep a group of theirs, and root the owner
            with _if_allowed():
                os.chown(target, owner, old.st_gid, follow_symlinks=False)
        new = target.lstat()
    with _if_allowed():
        shutil.copystat(source, target, follow_symlinks=follow)
    if follow and kept_mode(old, new) != stat.S_IMODE(old.st_mode):
        with _if_allowed():
            target.chmod(kept_mode(old, new))


def kept_mode(old: os.stat_result, new: os.stat_result) -> int:
    """The old mode, less the rights that would pass to another owner or group."""
    mode = stat.S_IMODE(old.st_mode)
    if new.st_uid != old.st_uid:
        mode &= ~stat.S_ISUID
    if new.st_gid != old.st_gid:
        mode &= ~(stat.S_ISGID | stat.S_IRWXG) | (mode & stat.S_IRWXO) << 3
    return mode


@contextmanager
def _if_allowed() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _REFUSALS:
            raise
