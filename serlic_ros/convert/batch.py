"""Work through an input: convert what holds clouds, copy the rest, and skip what is finished."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from serlic_ros.convert.bags import BagConversion
from serlic_ros.convert.directions import Direction, check_for_clouds
from serlic_ros.convert.drafts import Drafts
from serlic_ros.convert.jobs import Coded
from serlic_ros.convert.journal import Journal, State, state_of
from serlic_ros.convert.pairs import Pair, check_output_name
from serlic_ros.convert.report import Progress, ProgressMeter, Result
from serlic_ros.convert.tree import OutputTree
from serlic_ros.convert.workers import ClusterError, FrameJob, Workers
from serlic_ros.errors import DeviceError, ReadError, SerlicError
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.naming import NoCloudsError
from serlic_ros.io.copies import copy_entry, copy_whole, keep_all_attributes
from serlic_ros.io.folders import size_of
from serlic_ros.io.inputs import Folder, SpecialFile
from serlic_ros.io.output import OutputError, check_apart, check_free, remove_leftovers, sync
from serlic_ros.io.unfinished import unfinished


@dataclass
class _Task:
    pair: Pair
    result: Result
    source_state: State = field(default_factory=list)  # from before it was read
    superseded: Path | None = None  # an earlier run's output of this input, under another name


class Batch:
    def __init__(self, direction: Direction, pairs: list[Pair], force: bool) -> None:
        self._direction, self._force, self._top = direction, force, pairs[0]
        self._tasks = {
            pair.target: _Task(
                pair, Result(str(pair.item.path), str(pair.target), bytes_in=pair.size)
            )
            for pair in pairs
        }
        is_folder = isinstance(self._top.item, Folder)
        self._owner = os.path.realpath(self._top.item.path) if is_folder else self._top.target.name
        self._tree, self._drafts = OutputTree(force), Drafts(force, self._owner)
        self._journal: Journal | None = None  # a folder's
        check_apart(self._top.item.path, self._top.target)
        check_output_name(self._top)
        check_for_clouds(direction, pairs)

    def run(self, workers: Workers, progress: Progress | None) -> list[Result]:
        with closing(self._tree), closing(self._drafts):
            if isinstance(self._top.item, Folder):
                self._tree.open(self._top)
                self._journal = Journal(self._top.target, self._direction.key())
            tasks = [task for task in self._tasks.values() if self._is_due(task)]
            for folder in self._tree.folders or [self._top.target.parent]:
                remove_leftovers(folder, self._owner)
            meter = ProgressMeter(sum(task.pair.size for task in tasks), progress)
            # Scan files are coded many at once. A bag has the workers to itself.
            for task, value in workers.map(tasks, self._file_job, _weight):
                with self._failing_alone(task):
                    self._finish(task, value, workers, meter)
                meter.advance(task.pair.size)
            self._drafts.publish()
        if not self._journal:
            sync(self._top.target.parent)
        tasks = list(self._tasks.values())
        return [t.result for t in tasks if t.result.error or not isinstance(t.pair.item, Folder)]

    def _is_due(self, task: _Task) -> bool:
        pair, source, target = task.pair, task.pair.item.path, task.pair.target
        with self._failing_alone(task):
            if self._journal and pair is not self._top and target.parent not in self._tree.folders:
                raise OutputError(f"its folder {target.parent} could not be made")
            if isinstance(pair.item, Folder):
                if pair is not self._top:
                    self._tree.open(pair)
                return False
            task.source_state = state_of(source, follow=not isinstance(pair.item, SpecialFile))
            other = self._direction.other_output(pair) if self._journal else None
            if other and other not in self._tasks and os.path.lexists(other):
                check_free(other, self._force)
                task.superseded = other
            if self._journal and not self._force and os.path.lexists(target):
                task.result.damage = self._journal.finished(task.source_state, source, target)
                task.result.status, task.result.bytes_out = "skipped", _size(pair, target)
                return False
            check_free(target, self._force, source)
            return True
        return False

    def _file_job(self, task: _Task) -> FrameJob | None:
        return None if task.pair.twin else self._direction.file_job(task.pair, task.result)

    def _finish(
        self, task: _Task, value: Coded | Exception | None, workers: Workers, meter: ProgressMeter
    ) -> None:
        item, result = task.pair.item, task.result
        if isinstance(value, Exception):
            raise value
        if value:
            if value.precision is None:
                result.status = "copied"
            else:
                result.count(value.precision)
            with self._draft(task) as draft:
                draft.write_bytes(value.data)
        elif isinstance(item, Bag) and not task.pair.twin:
            self._convert_bag(task, item, workers, meter)
        else:
            self._copy(task)
        if task.superseded or isinstance(item, Bag):
            self._drafts.publish()
        if task.superseded and not result.error:
            task.superseded.unlink()

    def _convert_bag(self, task: _Task, bag: Bag, workers: Workers, meter: ProgressMeter) -> None:
        task.result.damage += unfinished(bag)
        try:
            conversion = BagConversion(bag, self._direction, workers, task.result)
        except NoCloudsError as error:
            task.result.warnings.append(f"copied: {str(error).removeprefix(f'{bag.path}: ')}")
            self._copy(task)
            return
        with self._draft(task) as draft:
            conversion.write(draft, meter)

    def _copy(self, task: _Task) -> None:
        source, twin = task.pair.item.path, task.pair.twin
        task.result.status = "copied"
        if twin:
            self._drafts.publish()
        with self._draft(task) as draft:
            if twin:
                self._link(self._tasks[twin.target], draft, task.result)
            elif isinstance(task.pair.item, SpecialFile):
                copy_entry(source, draft)
                top = os.path.realpath(self._top.item.path)
                if not Path(os.path.realpath(source)).is_relative_to(top):
                    task.result.warnings.append("kept as a link; what it leads to lies outside")
            else:
                copy_whole(source, draft)

    def _link(self, first: _Task, draft: Path, result: Result) -> None:
        if first.result.error:
            raise ReadError(f"it is a hard link to {first.result.input}, which failed")
        result.damage += first.result.damage
        try:
            draft.hardlink_to(first.pair.target)
        except PermissionError:  # a file system that has no hard links
            shutil.copyfile(first.pair.target, draft)

    @contextmanager
    def _draft(self, task: _Task) -> Iterator[Path]:
        source, target = task.pair.item.path, task.pair.target
        guard = partial(self._failing_alone, task)
        with self._drafts.new(source, target, task.pair.size, guard) as draft:
            yield draft
            keep_all_attributes(source, draft)
            if task.source_state != state_of(source, follow=not draft.is_symlink()):
                task.result.damage.append(f"{source}: unfinished: it changed while it was read")
            if self._journal:
                self._journal.note(task.source_state, target, draft, task.result.damage)
            task.result.bytes_out = _size(task.pair, draft)

    @contextmanager
    def _failing_alone(self, task: _Task) -> Iterator[None]:
        """In a folder, a failure stops the rest only if they would meet it too."""
        try:
            try:
                yield
            except MemoryError:
                raise ReadError(f"{task.pair.item.path}: there is not enough memory") from None
        except (SerlicError, OSError) as error:
            is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
            if not self._journal or is_full or isinstance(error, ClusterError | DeviceError):
                raise
            task.result.status, task.result.error = "failed", str(error)
            task.result.frames = task.result.messages = task.result.bytes_out = 0


def _weight(task: _Task) -> int:
    return task.pair.size * task.pair.is_coded


def _size(pair: Pair, output: Path) -> int:
    return 0 if isinstance(pair.item, SpecialFile) else size_of(output)
