"""Write a file or a folder so that it appears under its name only when it is complete."""

import fcntl
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from serlic_ros.errors import SerlicError
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.description import FILE_NAME
from serlic_ros.io.bags.storage import SIDECAR_ENDINGS, bag_suffix
from serlic_ros.io.folders import PARTIAL, is_folder, tree_of


class OutputError(SerlicError):
    """The output cannot go where it was asked to."""


def check_apart(source: Path, target: Path) -> None:
    a, b = (Path(os.path.realpath(path)) for path in (source, target))
    if a.is_relative_to(b) or b.is_relative_to(a):
        raise OutputError(f"the output {target} and the input {source} overlap; keep them apart")


def check_free(target: Path, force: bool, source: Path | None = None) -> None:
    """`force` replaces a folder only if that is a bag, with no other files than `source` has."""
    if not os.path.lexists(target):
        return
    if not force:
        raise OutputError(f"{target} exists; give another name, or --force to replace it")
    entries = tree_of(target) if is_folder(target) else []
    if not entries:
        return
    bag = Bag.in_folder(target)
    # A recording that was converted before it ended has no description yet.
    is_early = not (target / FILE_NAME).exists() and any(map(bag_suffix, entries))
    if not (source and source.is_dir() and (bag or is_early)):
        raise OutputError(f"{target} is a folder that is no bag, which --force does not replace")
    for entry in bag.other_entries() if bag else entries:
        if not os.path.lexists(source / entry.relative_to(target)):
            raise OutputError(f"--force would delete {entry}, which the input lacks; move it away")


@contextmanager
def staged(target: Path, force: bool) -> Iterator[Path]:
    """A path to write to, which becomes `target` once the block ends and the disk has it all."""
    check_free(target, force)
    with draft_folder(target.parent, target.name) as folder:
        yield (draft := folder / "unfinished")
        sync_draft(draft, target)
        publish(draft, target, force)
    sync(target.parent)


@contextmanager
def draft_folder(parent: Path, owner: str) -> Iterator[Path]:
    """A hidden folder that only this user can enter. A run and its rerun have one `owner`."""
    parent.mkdir(parents=True, exist_ok=True)
    folder = parent / Path(mkdtemp(PARTIAL, _prefix(owner), parent)).name
    try:
        with _locked(folder):
            yield folder
    finally:
        _remove(folder)


def remove_leftovers(parent: Path, owner: str) -> None:
    """Delete the drafts that a killed run left. A live run holds a lock on its own."""
    for folder in parent.glob(f"{_prefix(owner)}*{PARTIAL}"):
        with suppress(OSError), _locked(folder):
            _remove(folder)


def sync_draft(draft: Path, target: Path) -> None:
    beside = (Path(f"{draft}{ending}") for ending in _sidecar_endings(target))
    for path in (
        *(tree_of(draft) if is_folder(draft) else ()),
        *filter(Path.exists, beside),
        draft,
    ):
        sync(path)


def publish(draft: Path, target: Path, force: bool, source: Path | None = None) -> None:
    """Give a draft its name. A folder that it replaces goes with the draft's folder."""
    if os.path.lexists(target):
        check_free(target, force, source)
        if is_folder(target) or is_folder(draft):
            _move(target, Path(f"{draft}.replaced"))
    for ending in _sidecar_endings(target):
        if (sidecar := Path(f"{draft}{ending}")).exists():
            sidecar.replace(f"{target}{ending}")
        elif os.path.lexists(f"{target}{ending}"):  # SQLite would apply it to the new database
            Path(f"{target}{ending}").unlink()
    _move(draft, target)


def sync(path: Path) -> None:
    mode = path.lstat().st_mode
    if (stat.S_ISREG(mode) or stat.S_ISDIR(mode)) and os.access(path, os.R_OK):
        with _opened(path) as descriptor:
            os.fsync(descriptor)


def _remove(folder: Path) -> None:
    """With its read-only folders. `TemporaryDirectory` would change modes through links there."""
    for parent, names, _ in os.walk(folder):
        for inner in filter(is_folder, (Path(parent, name) for name in names)):
            with suppress(OSError):
                inner.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)


def _prefix(owner: str) -> str:
    return f".{hashlib.sha256(os.fsencode(owner)).hexdigest()[:16]}."


def _sidecar_endings(target: Path) -> tuple[str, ...]:
    return SIDECAR_ENDINGS if bag_suffix(target) == ".db3" else ()


def _move(path: Path, target: Path) -> None:
    """A folder moves to another only while it is writable."""
    mode = path.lstat().st_mode
    is_read_only = stat.S_ISDIR(mode) and not mode & stat.S_IWUSR
    if is_read_only:
        path.chmod(mode | stat.S_IWUSR)
    path.replace(target)
    if is_read_only:
        target.chmod(mode)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with _opened(folder) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise
        except OSError:  # NFS locks no folders
            pass
        yield


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
