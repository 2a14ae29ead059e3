"""Arrays through pcodec, in its standalone format.

pcodec allocates what a chunk's header asks for, and ends the process if it cannot. So the chunks
are walked here, and pcodec gets only those whose header its own compressor could have written.
"""

import numpy as np
from pcodec import ChunkConfig, standalone, wrapped

_START = b"pco!\x03"
_TYPES = {
    "u4": 1, "u8": 2, "i4": 3, "i8": 4, "f4": 5, "f8": 6, "u2": 7, "i2": 8, "u1": 10, "i1": 11,
}  # fmt: skip
_CHUNK = 1 << 18  # the most numbers in one; an array is cut into the fewest equal chunks
_CHUNK_HEADER = 4  # bytes: the type, and the count less one
_MAX_OVERHEAD = 4096  # bytes; well above what a chunk of noise grows by
_LOOKBACK, _MAX_WINDOW_BITS = 2, 15


def pack(values: np.ndarray) -> bytes:
    config = ChunkConfig(enable_8_bit=True)
    return standalone.simple_compress(np.ascontiguousarray(values), config)


def unpack(data: memoryview, count: int, dtype: np.dtype) -> np.ndarray:
    """`count` numbers in native byte order. Raises `ValueError` if `data` holds anything else."""
    at = len(_START) + 1
    if bytes(data[: len(_START)]) != _START or len(data) <= at:
        raise ValueError(f"an array starts with {bytes(data[:at])!r}, not {_START!r}")
    at += -(-(6 + (data[at] & 63) + 1) // 8)  # a hint of the count, after six bits for its length
    parts, chunks = [], -(-count // _CHUNK)
    try:
        file, size = wrapped.FileDecompressor.new(bytes(data[at : at + 2]))
        for chunk in range(chunks):
            at += size
            length = count // chunks + (chunk < count % chunks)
            part, size = _read_chunk(file, data[at:], length, dtype.newbyteorder("="))
            parts.append(part)
    except RuntimeError as error:
        raise ValueError(error) from None
    if (end := bytes(data[at + size :])) != b"\0":
        raise ValueError(f"an array of {count} numbers has {len(end)} bytes in place of its end")
    return parts[0] if chunks == 1 else np.concatenate(parts)


def _read_chunk(
    file: wrapped.FileDecompressor, data: memoryview, count: int, dtype: np.dtype
) -> tuple[np.ndarray, int]:
    """The numbers, and how many bytes they took."""
    kind = _TYPES[dtype.str[1:]]
    found = int.from_bytes(data[:1], "little"), int.from_bytes(data[1:_CHUNK_HEADER], "little") + 1
    if found != (kind, count):
        raise ValueError(
            f"an array has {found[1]} numbers of type {found[0]}; expected {count} of type {kind}"
        )
    body = bytes(data[_CHUNK_HEADER : 2 * count * dtype.itemsize + _MAX_OVERHEAD])
    bits = 8 * dtype.itemsize
    _check_settings(int.from_bytes(body[:16], "little"), bits)
    values = np.empty(count, dtype)
    chunk, settings = file.chunk_decompressor(body, f"{dtype.kind}{bits}")
    _, page = chunk.read_page_into(body[settings:], count, values)
    return values, _CHUNK_HEADER + settings + page


def _check_settings(settings: int, number_bits: int) -> None:
    """Refuse a dictionary, and a long look back: either can ask for hundreds of megabytes."""
    mode_bits = (0, number_bits, number_bits, 8)  # plain, two kinds of multiples, and quantised
    if (mode := settings & 15) >= len(mode_bits):
        raise ValueError(f"an array has mode {mode}; expected at most {len(mode_bits) - 1}")
    delta = settings >> (4 + mode_bits[mode])
    if (kind := delta & 15) > _LOOKBACK:
        raise ValueError(f"an array has delta encoding {kind}; expected at most {_LOOKBACK}")
    if kind == _LOOKBACK and (window := (delta >> 4 & 31) + 1) > _MAX_WINDOW_BITS:
        raise ValueError(
            f"an array looks back {1 << window} numbers; the limit is {1 << _MAX_WINDOW_BITS}"
        )
