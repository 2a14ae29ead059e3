"""Write a file or a folder so that it appears under its name only when it is complete."""

import fcntl
import hashlib
import os
import shutil
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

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
def staged(
    target: Path, force: bool, source: Path | None = None, sync_folder: bool = True
) -> Iterator[Path]:
    """A path to write to, which becomes `target` once the block ends and the disk has it all.

    Only its owner can reach the draft. Without `sync_folder`, the caller syncs `target`'s folder.
    """
    check_free(target, force, source)
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(PARTIAL, _prefix(target), target.parent) as folder, _locked(folder):
        draft = Path(folder, "unfinished")
        yield draft
        beside = {ending: Path(f"{draft}{ending}") for ending in _sidecar_endings(target)}
        beside = {ending: path for ending, path in beside.items() if path.exists()}
        for path in (*(tree_of(draft) if is_folder(draft) else ()), *beside.values(), draft):
            sync(path)
        check_free(target, force, source)
        if is_folder(target) or (is_folder(draft) and os.path.lexists(target)):
            _move(target, Path(folder, "replaced"))
        for ending in _sidecar_endings(target):
            if ending in beside:
                beside[ending].replace(f"{target}{ending}")
            elif os.path.lexists(f"{target}{ending}"):  # SQLite would apply it to the new database
                Path(f"{target}{ending}").unlink()
        _move(draft, target)
        if sync_folder:
            sync(target.parent)


def remove_leftovers(targets: Collection[Path]) -> None:
    """Delete the drafts of these outputs that a killed run left. A live run holds a lock."""
    prefixes = {target.with_name(_prefix(target)) for target in targets}
    for folder in {target.parent for target in targets}:
        with suppress(OSError):
            for draft in folder.glob(f".*{PARTIAL}"):
                if draft.with_name(draft.stem.rpartition(".")[0] + ".") in prefixes:
                    with suppress(BlockingIOError), _locked(draft):
                        shutil.rmtree(draft, ignore_errors=True)


def sync(path: Path) -> None:
    mode = path.lstat().st_mode
    if (stat.S_ISREG(mode) or stat.S_ISDIR(mode)) and os.access(path, os.R_OK):
        with _opened(path) as descriptor:
            os.fsync(descriptor)


def _prefix(target: Path) -> str:
    return f".{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]}."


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
def _locked(folder: str | Path) -> Iterator[None]:
    with _opened(folder) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise
        except OSError:  # NFS locks no folders
            pass
        yield


@contextmanager
def _opened(path: str | Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
