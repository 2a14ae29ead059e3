"""Measure `serlic compress` on generated bags, which go to TMPDIR. Fails if a target is missed."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from make_bag import simulated, write_bag

from serlic_ros import codec

MEMORY_LIMIT, RATE_SHARE = 1e9, 0.8
WIDE_POINT, POINTS = 48, 64 * 2048  # the Ouster driver's point_step, and an OS1-64's scan
RANDOM_ACCESS = """
import sys, time
from serlic_ros import Recording
start = time.perf_counter()
drive = Recording(sys.argv[1])
stamp, middle = drive[len(drive) // 3].header.stamp, time.perf_counter()
drive.at(stamp)
print(f"  Recording: open and get a frame {middle - start:.2f} s;", end=" ")
print(f"at {time.perf_counter() - middle:.2f} s")
"""


def serlic(*arguments: object) -> tuple[float, float, int]:
    """The command's seconds, its CPU seconds and its peak resident bytes."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "serlic_ros.cli", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"serlic {arguments[0]} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def memory(folder: Path, gigabytes: float) -> bool:
    bag, small, frames = folder / "big.mcap", folder / "small.mcap", 1
    frames += int(gigabytes * 1e9 / (WIDE_POINT * POINTS))
    # In a process of its own, since a child's peak starts at its parent's.
    maker = Path(__file__).with_name("make_bag.py")
    subprocess.run([sys.executable, maker, bag, str(frames), str(WIDE_POINT)], check=True)
    print(f"A bag of {bag.stat().st_size / 1e9:.2f} GB, with {frames} clouds")
    subprocess.run([sys.executable, "-c", RANDOM_ACCESS, bag], check=True)
    peaks = []
    for command in (("compress", bag, small), ("verify", bag, small), ("decompress", small, bag)):
        if command[0] == "decompress":
            bag.unlink()
        peaks.append(serlic(*command)[2])
        print(f"  {command[0]}: at most {peaks[-1] / 1e6:.0f} MB resident", flush=True)
    return max(peaks) < MEMORY_LIMIT


def rate(folder: Path, frames: int) -> bool:
    clouds, bag = list(simulated(frames)), folder / "drive.mcap"
    write_bag(bag, clouds)
    os.sync()
    start = time.perf_counter()
    library = sum(1 for _ in codec.encode_stream(clouds)) / (time.perf_counter() - start)
    print(f"encode_stream, {frames} clouds in memory: {library:.1f} frames a second")
    seconds, cpu, _ = serlic("compress", bag, folder / "out.mcap", "--no-verify")
    share = frames / seconds / library
    print(
        f"compress --no-verify, start-up included: {frames / seconds:.1f} ({share:.0%}), "
        f"on {cpu / seconds:.2f} of {os.cpu_count()} cores"
    )
    seconds, cpu, _ = serlic("compress", bag, folder / "checked.mcap")
    print(f"compress, checking each frame: {frames / seconds:.1f}, on {cpu / seconds:.2f} cores")
    return share >= RATE_SHARE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=5, help="for memory; 0 leaves it out")
    parser.add_argument("--frames", type=int, default=1000, help="for the rate; 0 leaves it out")
    options, met = parser.parse_args(), []
    serlic("warmup")
    if options.gigabytes:
        with TemporaryDirectory() as folder:
            met.append(memory(Path(folder), options.gigabytes))
    if options.frames:
        codec.warmup()
        with TemporaryDirectory() as folder:
            met.append(rate(Path(folder), options.frames))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
