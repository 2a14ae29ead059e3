"""`verify`."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from serlic_ros import codec
from serlic_ros.convert.bag_check import BagCheck
from serlic_ros.convert.directions import packed_name
from serlic_ros.convert.plan import make_plan
from serlic_ros.convert.report import SCANS, Meter, Progress
from serlic_ros.convert.run import PathName
from serlic_ros.convert.verdict import Comparison, Verdict, compare_cloud, compare_files
from serlic_ros.convert.workers import Job, start_workers
from serlic_ros.errors import ReadError
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.folders import size_of
from serlic_ros.io.inputs import Input, ScanFile
from serlic_ros.io.scans import parse_scan
from serlic_ros.io.scans.packed import read_packed
from serlic_ros.model.store import ModelName


def verify(
    original: PathName,
    compressed: PathName,
    *,
    model: ModelName | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Verdict:
    """Decode all of `compressed`, and compare it with the bag, scan or folder it was made from."""
    codec.Decoder(model, device)  # checks both, and accepts the model
    Path(compressed).stat()
    plan = make_plan(Path(original), Path(compressed), ScanFile, packed_name)
    verdict = Verdict()
    meter = Meter(sum(size_of(item.path) for item, _ in plan.pairs), progress)

    def job_for(pair: tuple[Input, Path]) -> Job | None:
        item, path = pair
        if path.samefile(item.path) and not plan.is_folder:
            raise ReadError("that is the original itself")
        return (
            partial(_compare_scan, item.path, path, device) if isinstance(item, ScanFile) else None
        )

    with start_workers(threads) as workers:
        for (item, path), outcome in workers.map(plan.pairs, job_for, lambda _: 0):
            if isinstance(item, ScanFile):
                verdict.topic(SCANS).original += 1
                verdict.topic(SCANS).compressed += path.is_file()
            if outcome is not None:
                verdict.add(SCANS, str(path), outcome)
            elif isinstance(item, Bag):
                try:
                    BagCheck(item, path, verdict, device).run(workers, meter)
                except ReadError as error:
                    verdict.fail(str(error))
            else:
                compare_files(item.path, path, verdict)
            meter.advance(size_of(item.path))
    if not verdict.broken and not any(check.frames for check in verdict.topics.values()):
        raise ReadError(f"{compressed}: holds no clouds that were compressed from {original}")
    return verdict


def _compare_scan(original: Path, compressed: Path, device: str) -> Comparison:
    scan, packed = parse_scan(original.read_bytes(), original), read_packed(compressed)
    comparison = compare_cloud(scan.cloud, packed.frame, packed.model, device)
    if (scan.head, scan.tail) != (packed.head, packed.tail):
        comparison.faults.append("the file's header, or what follows its points, differs")
    return comparison
