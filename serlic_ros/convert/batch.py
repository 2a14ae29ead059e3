"""Work through a plan: convert what holds clouds, copy the rest, and skip what is finished."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from serlic_ros.convert.bags import BagConversion
from serlic_ros.convert.directions import Direction
from serlic_ros.convert.journal import Journal, State, state_of
from serlic_ros.convert.plan import Plan
from serlic_ros.convert.report import Meter, Progress, Result
from serlic_ros.convert.workers import ClusterError, Job, Workers
from serlic_ros.errors import DeviceError, ReadError, SerlicError
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.naming import NoCloudsError
from serlic_ros.io.bags.storage import bag_suffix
from serlic_ros.io.folders import files_of, size_of
from serlic_ros.io.inputs import Input
from serlic_ros.io.output import OutputError, check_apart, check_free, remove_leftovers, staged


@dataclass
class _Task:
    item: Input
    target: Path
    result: Result
    source_state: State = field(default_factory=list)  # from before it was read


class Batch:
    def __init__(
        self,
        direction: Direction,
        plan: Plan,
        source: Path,
        target: Path,
        force: bool,
        progress: Progress | None,
    ) -> None:
        self._direction, self._force, self._journal = direction, force, None
        self._tasks = [
            _Task(item, path, Result(str(item.path), str(path), bytes_in=size_of(item.path)))
            for item, path in plan.pairs
        ]
        if plan.is_folder:
            check_apart(source, target)
            if target.exists() and not target.is_dir():
                raise OutputError(f"{source} is a folder, but the output {target} is a file")
            self._journal = Journal(target, direction.key())
        self._check_for_clouds(source)
        self._progress = progress

    def run(self, workers: Workers) -> list[Result]:
        remove_leftovers([task.target for task in self._tasks])
        tasks = [task for task in self._tasks if self._is_due(task)]
        meter = Meter(sum(task.result.bytes_in for task in tasks), self._progress)
        # Scan files are coded many at once. A bag has the workers to itself.
        for task, value in workers.map(tasks, self._file_job, self._weight):
            with self._failing_alone(task):
                if isinstance(value, Exception):
                    raise value
                if isinstance(task.item, Bag):
                    self._convert_bag(task, task.item, workers, meter)
                elif value is None:
                    self._copy(task)
                else:
                    task.result.frames = 1
                    with self._draft(task) as draft:
                        draft.write_bytes(value)
            meter.advance(task.result.bytes_in)
        return [task.result for task in self._tasks]

    def _check_for_clouds(self, source: Path) -> None:
        """A folder with nothing to convert would only be copied."""
        errors = []
        for task in self._tasks:
            if isinstance(task.item, self._direction.file_kind):
                return
            if isinstance(task.item, Bag):
                try:
                    self._direction.route(task.item, Result("", ""))
                    return
                except ReadError as error:
                    errors.append(error)
        verb = self._direction.key()[0]
        raise errors[0] if errors else NoCloudsError(f"{source}: holds no clouds to {verb}")

    def _is_due(self, task: _Task) -> bool:
        source, target = task.item.path, task.target
        with self._failing_alone(task):
            check_apart(source, target)
            task.source_state = state_of(source)
            if self._journal and not self._force and os.path.lexists(target):
                damage = self._journal.finished(source, target)
                if damage is None:
                    raise OutputError(
                        f"{target} exists, but was not made from {source} as it is now, with "
                        "these settings; --force replaces it"
                    )
                task.result.status, task.result.damage = "skipped", damage
                task.result.bytes_out = size_of(target)
                return False
            check_free(target, self._force)
            return True
        return False

    def _file_job(self, task: _Task) -> Job | None:
        if isinstance(task.item, self._direction.file_kind):
            return self._direction.file_job(task.item.path, task.target)
        return None

    def _weight(self, task: _Task) -> int:
        return task.result.bytes_in * isinstance(task.item, self._direction.file_kind)

    def _convert_bag(self, task: _Task, bag: Bag, workers: Workers, meter: Meter) -> None:
        suffix = None if bag.description else bag_suffix(bag.path)
        if bag_suffix(task.target) != suffix and not (bag.description and self._journal):
            form = f"end in {suffix}" if suffix else "name a folder"
            raise OutputError(f"a bag keeps its format, so the output {task.target} must {form}")
        try:
            conversion = BagConversion(bag, self._direction, workers, task.result)
        except NoCloudsError as error:
            task.result.warnings.append(f"copied: {str(error).removeprefix(f'{bag.path}: ')}")
            self._copy(task)
            return
        with self._draft(task) as draft:
            conversion.write(draft, meter)

    def _copy(self, task: _Task) -> None:
        source = task.item.path
        task.result.status = "copied"
        with self._draft(task) as draft:
            for file in files_of(source):
                copy = Path(str(draft) + str(file).removeprefix(str(source)))
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file, copy)

    @contextmanager
    def _draft(self, task: _Task) -> Iterator[Path]:
        with staged(task.target, self._force) as draft:
            yield draft
            if self._journal:
                self._journal.note(task.source_state, task.target, draft, task.result.damage)
        task.result.bytes_out = size_of(task.target)

    @contextmanager
    def _failing_alone(self, task: _Task) -> Iterator[None]:
        """In a folder, a failure stops the rest only if they would meet it too."""
        try:
            yield
        except (SerlicError, OSError) as error:
            is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
            if not self._journal or is_full or isinstance(error, ClusterError | DeviceError):
                raise
            task.result.status, task.result.error = "failed", str(error)
            task.result.frames = task.result.messages = 0
