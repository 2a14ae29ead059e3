"""Write a file or a folder so that it appears under its name only when it is complete."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from serlic_ros.errors import SerlicError
from serlic_ros.io.bags.description import FILE_NAME
from serlic_ros.io.bags.storage import sidecars

JOURNAL = ".serlic-done"
_PARTIAL = ".serlic-partial"


class OutputError(SerlicError):
    """The output cannot go where it was asked to."""


def is_bookkeeping(path: Path) -> bool:
    return path.name == JOURNAL or path.name.endswith(_PARTIAL)


def check_apart(source: Path, target: Path) -> None:
    a, b = source.resolve(), target.resolve()
    if a.is_relative_to(b) or b.is_relative_to(a):
        raise OutputError(f"the output {target} and the input {source} overlap; keep them apart")


def check_free(target: Path, force: bool) -> None:
    if not os.path.lexists(target):
        return
    if not force:
        raise OutputError(f"{target} exists; give another name, or --force to replace it")
    if target.is_dir() and any(target.iterdir()) and not (target / FILE_NAME).exists():
        raise OutputError(f"{target} is a folder that is no bag, which --force does not replace")


@contextmanager
def staged(target: Path, force: bool) -> Iterator[Path]:
    """A path to write to, which becomes `target` once the block ends and the disk has it all."""
    check_free(target, force)
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(_PARTIAL, _prefix(target), target.parent) as folder:
        draft = Path(folder, "unfinished")
        yield draft
        for path in (*(draft.rglob("*") if draft.is_dir() else ()), draft):
            _sync(path)
        check_free(target, force)
        if os.path.lexists(target) and (target.is_dir() or draft.is_dir()):
            target.rename(Path(folder, "replaced"))
        for stale in sidecars(target):  # SQLite would apply them to the new database
            stale.unlink()
        for sidecar in Path(folder).glob("unfinished-*"):
            sidecar.rename(f"{target}{sidecar.name.removeprefix(draft.name)}")
        draft.replace(target)
        _sync(target.parent)


def remove_leftovers(targets: Collection[Path]) -> None:
    """Delete the drafts of these outputs that a killed run left."""
    prefixes = {target.with_name(_prefix(target)) for target in targets}
    for folder in {target.parent for target in targets}:
        for draft in folder.glob(f".*{_PARTIAL}"):
            if draft.with_name(draft.stem.rpartition(".")[0] + ".") in prefixes:
                shutil.rmtree(draft, ignore_errors=True)


def _prefix(target: Path) -> str:
    return f".{target.name[:50]}."  # leaves room within the limit on a name's length


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
