"""Go through an original entry by entry, and find each one again in the compressed."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from serlic_ros import codec
from serlic_ros.convert.checks.bags import BagCheck
from serlic_ros.convert.checks.entries import attribute_faults, copy_faults
from serlic_ros.convert.checks.scans import compare_scan
from serlic_ros.convert.checks.verdict import Comparison, Terms, Verdict
from serlic_ros.convert.directions import packed_name
from serlic_ros.convert.pairs import Pair, make_pairs
from serlic_ros.convert.report import SCANS, Progress, ProgressMeter
from serlic_ros.convert.run import PathName
from serlic_ros.convert.tree import exposes
from serlic_ros.convert.workers import FrameJob, Workers, start_workers
from serlic_ros.errors import DeviceError, ReadError, SerlicError
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.description import FILE_NAME
from serlic_ros.io.bags.storage import sidecars
from serlic_ros.io.inputs import Folder, Input, ScanFile
from serlic_ros.io.scans import is_bin, packed
from serlic_ros.io.unfinished import unfinished
from serlic_ros.model.store import ModelName
from serlic_ros.selection import FieldNames, checked_fields


def verify(
    original: PathName,
    compressed: PathName,
    *,
    fields: FieldNames = None,
    model: ModelName | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Verdict:
    """Decode all of `compressed`, and compare it with the bag, scan or folder it was made from.

    `fields` must be those that `compress` was given.
    """
    codec.Decoder(model, device)  # checks both, and accepts the model
    terms = Terms(device, checked_fields(fields))
    Path(compressed).stat()
    pairs, verdict = make_pairs(Path(original), Path(compressed), _coded_name), Verdict()
    if isinstance(pairs[0].item, ScanFile):
        pairs[0].is_coded = pairs[0].target.suffix.lower() == packed.SUFFIX
    meter = ProgressMeter(sum(pair.size for pair in pairs), progress)
    inside = os.path.realpath(original)

    def job_for(pair: Pair) -> FrameJob | None:
        # A link would make the original its own proof, and would go with it.
        is_link = pair.item.path.is_symlink() and pair is not pairs[0]
        if not is_link and Path(os.path.realpath(pair.target)).is_relative_to(inside):
            raise ReadError("that is the original itself, or lies inside it")
        if pair.is_coded and not pair.twin:
            return partial(compare_scan, pair.item.path, pair.target, terms)
        return None

    with start_workers(threads) as workers:
        check = _Check(verdict, workers, meter, terms)
        for pair, outcome in workers.map(pairs, job_for, lambda pair: pair.size * pair.is_coded):
            try:
                for fault in check.faults(pair, outcome, is_top=pair is pairs[0]):
                    verdict.fail(fault)
            except DeviceError:
                raise
            except (SerlicError, OSError, MemoryError) as error:
                verdict.add(SCANS, str(pair.target), error)
            meter.advance(pair.size)
    return verdict


def _coded_name(item: Input, folder: Path) -> str | None:
    """A `.bin` file may have been copied."""
    is_copied = is_bin(item.path) and os.path.lexists(folder / item.path.name)
    return packed_name(item.path) if isinstance(item, ScanFile) and not is_copied else None


class _Check:
    def __init__(
        self, verdict: Verdict, workers: Workers, meter: ProgressMeter, terms: Terms
    ) -> None:
        self._verdict, self._workers, self._meter, self._terms = verdict, workers, meter, terms

    def faults(
        self, pair: Pair, outcome: Comparison | Exception | None, is_top: bool
    ) -> Iterator[str]:
        item, source, target = pair.item, pair.item.path, pair.target
        if pair.is_coded:
            self._verdict.topic(SCANS).original += 1
            self._verdict.topic(SCANS).compressed += os.path.lexists(target)
        if not os.path.lexists(target):
            raise ReadError("missing")
        if outcome is not None:
            self._verdict.add(SCANS, str(target), outcome)
            if isinstance(outcome, Exception):
                return
        if target.is_symlink() and not (is_top or source.is_symlink()):
            raise ReadError(f"a link, unlike {source}")
        if pair.twin:
            if not target.samefile(pair.twin.target):
                yield f"{target}: no hard link to {pair.twin.target}, as in the original"
        elif isinstance(item, Bag):
            yield from self._bag_faults(item, target)
        elif not pair.is_coded:
            yield from copy_faults(source, target, follow=is_top)
        if isinstance(item, Folder) and item.error:
            raise item.error
        if not (isinstance(item, Folder) and pair.is_shared()):
            yield from attribute_faults(source, target, follow=is_top)
        elif exposes(source, target):
            yield f"{target}: others can enter it, unlike {source}"

    def _bag_faults(self, bag: Bag, target: Path) -> Iterator[str]:
        def outputs(paths: Iterable[Path]) -> list[tuple[Path, Path]]:
            return [(path, target / path.relative_to(bag.path)) for path in paths]

        self._verdict.damage += unfinished(bag)
        own = (
            outputs([bag.path / FILE_NAME, *bag.files]) if bag.description else [(bag.path, target)]
        )
        logs = [
            (log, Path(f"{new}{end}")) for old, new in own for end, log in sidecars(old).items()
        ]
        # A bag with no clouds is copied, with whatever damage it has.
        if not all(_is_copy(old, new) for old, new in own + logs):
            BagCheck(bag, target, self._verdict, self._terms).run(self._workers, self._meter)
        for old, new in own if bag.description else ():
            if new.is_symlink():
                yield from copy_faults(old, new)
            if old.is_file() and new.is_file():
                yield from attribute_faults(old, new, follow=not new.is_symlink())
        for old, new in outputs(bag.other_entries()):
            if not os.path.lexists(new):
                yield f"{new}: missing"
                continue
            yield from copy_faults(old, new)
            yield from attribute_faults(old, new)


def _is_copy(original: Path, copy: Path) -> bool:
    if copy.is_symlink() and original.is_symlink() and not any(copy_faults(original, copy)):
        return True
    if not (original.is_file() and copy.is_file()):
        return not original.exists()
    return not any(copy_faults(original, copy, follow=True))
