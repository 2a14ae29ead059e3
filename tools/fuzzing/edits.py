"""Changes to bytes that suit any format."""

import math
import struct
from collections.abc import Callable
from random import Random

Edit = Callable[[bytes, Random], bytes]

WHOLE = [0, 1, *(2**bits + d for bits in (7, 8, 16, 24, 30, 31, 32, 63) for d in (-1, 0, 1))]
REAL = [0.0, -0.0, -1.0, 5e-324, 1e-300, 1e-30, 1e30, 1e300, -1e300, math.inf, -math.inf, math.nan]


def edit(data: bytes, random: Random) -> bytes:
    """Most edits keep the length, since that keeps the framing around them."""
    # Headers and tables come first, and indexes last.
    share = random.random() ** random.choice([1, 3])
    at = int(len(data) * (1 - share if random.random() < 0.15 else share))
    size, other = random.choice([1, 2, 4, 8, 40]), random.randrange(len(data) + 1)
    way = random.random()
    if way < 0.04:
        return data[:at]
    if way < 0.10:
        return data[:at] + data[at + size :]
    if way < 0.16:
        return data[:at] + data[other : other + size] + data[at:]
    flipped = bytes(byte ^ 1 << random.randrange(8) for byte in data[at : at + 1])
    new = random.choice(
        [
            flipped,
            flipped,
            random.randbytes(1),
            random.randbytes(size),
            random.choice([b"\0", b"\xff"]) * size,
            data[other : other + size],
            random.choice(WHOLE).to_bytes(8, "little")[:size],
            struct.pack("<d", random.choice(REAL)),
        ]
    )
    return (data[:at] + new + data[at + len(new) :])[: len(data)]
