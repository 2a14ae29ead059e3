"""What a scan costs once it has been moved or merged, over what it costs in its sensor's frame.

Takes the first frame of each bag, at 1 mm. Poses are random, with a fixed seed. Every size is of
a frame that was decoded and compared.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from moving import merged, moved, rotation

from serlic_ros import Cloud, decode, encode, read
from serlic_ros.compare import broken_promises

PRECISION = 0.001
UTM = (691_000.0, 5_334_000.0, 520.0)


def size_of(cloud: Cloud, model: str) -> int:
    frame = encode(cloud, PRECISION, model)
    if broken := broken_promises(cloud, decode(frame), PRECISION):
        raise SystemExit(broken[0])
    return len(frame)


def copies(cloud: Cloud, random: np.random.Generator) -> Iterator[tuple[str, Cloud, int]]:
    """Each row's name, its cloud, and how many times that holds the scan."""

    def turn(most_degrees: float) -> np.ndarray:
        heading, spin = random.uniform(0, 2 * np.pi, 2)
        return rotation(heading, np.radians(most_degrees * random.uniform(0.5, 1)), spin)

    def shift(most: float) -> list[float]:
        return (random.choice([-most, most], 3) * random.uniform(0.25, 1, 3)).tolist()

    yield "shifted", moved(cloud, np.eye(3), shift(2)), 1
    yield "tilted", moved(cloud, turn(45), shift(2)), 1
    yield "in a map", moved(cloud, turn(10), np.multiply(shift(800), (1, 1, 0.05)).tolist()), 1
    yield "UTM", moved(cloud, turn(10), np.add(UTM, shift(500)).tolist(), "f8"), 1
    count = int(random.integers(2, 4))
    yield "merged", merged([moved(cloud, turn(45), shift(2)) for _ in range(count)]), count


def measure(bags: Sequence[Path], model: str) -> dict[str, dict[str, float]]:
    """By row, then by bag."""
    ratios: dict[str, dict[str, float]] = {}
    for seed, bag in enumerate(bags):
        cloud = next(read(bag))
        size = size_of(moved(cloud, np.eye(3), (0, 0, 0)), model)
        for name, copy, count in copies(cloud, np.random.default_rng(seed)):
            ratios.setdefault(name, {})[bag.stem] = size_of(copy, model) / (count * size)
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with MCAP bags of one LiDAR each")
    parser.add_argument("--model", default="general")
    parser.add_argument("--skip", nargs="*", default=[], help="bags to leave out, by their stems")
    options = parser.parse_args()
    bags = [bag for bag in sorted(options.folder.glob("*.mcap")) if bag.stem not in options.skip]
    if not bags:
        parser.error(f"{options.folder} has no .mcap file")
    ratios = measure(bags, options.model)
    print(f"{'':36}", *(f"{name:>9}" for name in ratios))
    for bag in bags:
        print(f"{bag.stem:36}", *(f"{row[bag.stem]:9.3f}" for row in ratios.values()))
    print(
        f"{'geometric mean':36}", *(f"{geometric_mean(r.values()):9.3f}" for r in ratios.values())
    )


if __name__ == "__main__":
    main()
