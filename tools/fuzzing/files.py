"""Scan files, `.serlic` files and bags. An input's first byte picks the file to replace."""

import sqlite3
import struct
import tempfile
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from random import Random

import xxhash
from mcap.writer import CompressionType

import samples
from fuzzing.edits import WHOLE, Edit
from serlic_ros import Recording, SerlicError, read
from serlic_ros.convert import compress, decompress
from serlic_ros.convert.jobs import decode_scan
from serlic_ros.io.scans import FORMATS, packed
from serlic_ros.io.scans.parts import ScanParts
from serlic_ros.simulate import scan

_CLOUD = scan(lines=2, columns=12)
_PCD = (
    "VERSION 0.7\nFIELDS x y z intensity ring time\nSIZE 4 4 4 4 2 4\nTYPE F F F F U F\n"
    "COUNT 1 1 1 1 1 1\nWIDTH {0}\nHEIGHT 1\nPOINTS {0}\nDATA {1}\n"
)
_PLY = (
    "ply\nformat {1} 1.0\nelement vertex {0}\nproperty float x\nproperty float y\n"
    "property float z\nproperty float intensity\nproperty ushort ring\nproperty float time\n"
    "element face 1\nproperty list uchar int vertex_index\nend_header\n"
)
_LISTS = (
    b"ply\nformat binary_big_endian 1.0\nelement vertex 2\nproperty uchar x\n"
    b"property list uchar short views\nproperty bool seen\nend_header\n\7\1ab\1\5\0\0"
)
_WORDS = [
    *(str(number).encode() for number in (*WHOLE, 2, 8, -1, "9" * 5000)),
    *b"x X _ nan inf 1e999 F U I ascii binary binary_compressed double list".split(),
    b"", b"\xa0", b"\xd9\xa3", b"\n", b"#", b"[]", b"{}", b"null", b"*a", b"&a",
]  # fmt: skip
_PACKED_START = struct.calcsize("<4sB8s")


class Files:
    def __init__(self) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="serlic-")
        self._folder = folder = Path(self._temporary.name)
        _write_scans(folder)
        _write_bags(folder)
        self._paths = sorted(path for path in folder.rglob("*") if path.is_file())
        self.seeds = [bytes([i]) + path.read_bytes() for i, path in enumerate(self._paths)]

    def mutate(self, data: bytes, random: Random, edit: Edit) -> bytes:
        path, content = self._split(data)
        if path.suffix == packed.SUFFIX:
            return data[:1] + self._mutate_packed(content, random, edit)
        if path.suffix in (".pcd", ".ply", ".yaml") and random.random() < 0.6:
            return data[:1] + _with_other_word(content, random)
        # Most of a database is empty, and a ROS 1 bag starts with spaces.
        start = random.randrange(len(content) + 1) if path.suffix in (".db3", ".bag") else 0
        start = len(content) - len(content[start:].lstrip(b"\0 "))
        return data[:1] + content[:start] + edit(content[start:], random)

    def check(self, data: bytes) -> list[str]:
        path, content = self._split(data)
        original = path.read_bytes()
        path.write_bytes(content)
        try:
            top = self._folder / path.relative_to(self._folder).parts[0]
            with suppress(SerlicError), Recording(top) as recording:
                assert recording[-1].data is not None
                recording.at(0.1)
            for cloud in read(top):
                assert len(cloud.points) == cloud.height * cloud.width
            if path.suffix == packed.SUFFIX and (parts := packed.read_packed(path)).suffix:
                decode_scan(parts, "cpu")
            if path.name == "livox_frames.bag":  # its topic has the source's type as a property
                decompress(path, self._folder / "restored.bag", force=True, threads=1)
        except SerlicError:
            return ["refused"]
        finally:
            path.write_bytes(original)
        return ["read"]

    def _split(self, data: bytes) -> tuple[Path, bytes]:
        return self._paths[sum(data[:1]) % len(self._paths)], data[1:]

    def _mutate_packed(self, content: bytes, random: Random, edit: Edit) -> bytes:
        """The checksum is repaired, or nothing behind it would be reached."""
        if random.random() < 0.5:
            body = edit(content[_PACKED_START:], random)
            return content[: _PACKED_START - 8] + xxhash.xxh3_64_digest(body) + body
        parts = packed.read_packed(random.choice(sorted(self._folder.glob(f"*{packed.SUFFIX}"))))
        changes = [
            {"head": _with_other_word(parts.head, random)},
            {"head": edit(parts.head, random)},
            {"between": edit(parts.between, random)},
            {"suffix": random.choice(sorted(FORMATS))},
            {"model": edit(parts.frame, random)},
        ]
        return packed.pack(replace(parts, **random.choice(changes)))


def _with_other_word(text: bytes, random: Random) -> bytes:
    lines = text.split(b"\n")
    line = int(len(lines) * random.random() ** 2)
    words = lines[line].split(b" ")
    words[-1 if random.random() < 0.5 else random.randrange(len(words))] = random.choice(_WORDS)
    lines[line] = b" ".join(words)
    return b"\n".join(lines)


def _write_scans(folder: Path) -> None:
    heads = [
        *((f"{way}.pcd", _PCD, way) for way in ("ascii", "binary", "binary_compressed")),
        *((f"{way}.ply", _PLY, way) for way in ("ascii", "binary_little_endian")),
    ]
    for name, template, way in heads:
        path, head = folder / name, template.format(_CLOUD.width, way).encode()
        tail = b"3 0 1 2\n" if template == _PLY else b""
        path.write_bytes(FORMATS[path.suffix].render(ScanParts(_CLOUD, head, tail)))
        if way != "binary":
            compress(path, folder / f"{name}{packed.SUFFIX}", model="none")
    (folder / "lists.ply").write_bytes(_LISTS)
    compress(folder / "lists.ply", folder / f"lists.ply{packed.SUFFIX}")
    samples.write_kitti(folder / "kitti.bin", _CLOUD)
    samples.write_kitti(folder / "nuscenes.pcd.bin", _CLOUD, ("x", "y", "z", "intensity", "ring"))


def _write_bags(folder: Path) -> None:
    messages = samples.drive([_CLOUD, _CLOUD])
    samples.write_mcap(folder / "no_chunks.mcap", messages, use_chunking=False)
    for kind in CompressionType:  # without checksums, so that damage gets into the chunks
        options = {"compression": kind, "chunk_size": 2000, "enable_crcs": False}
        samples.write_mcap(folder / f"{kind.name}.mcap", messages, **options)
    for name in (None, "BZ2", "LZ4"):
        samples.write_ros1(folder / f"{name}.bag", messages, name, chunk_size=2000)
    livox = samples.drive([samples.Livox(_CLOUD)])
    samples.write_mcap(folder / "livox.mcap", livox, use_chunking=False)
    compress(samples.write_ros1(folder / "livox.bag", livox), folder / "livox_frames.bag")
    samples.write_rosbag2(folder / "zstd_file", messages, "MCAP", "FILE")
    bag = samples.write_rosbag2(folder / "zstd_messages", messages, "SQLITE3", "MESSAGE")
    plain = samples.write_rosbag2(folder / "plain", messages, "SQLITE3")
    for path in (*bag.glob("*.db3"), *plain.glob("*.db3")):
        with closing(sqlite3.connect(path)) as database:  # small pages make rows overflow
            database.executescript("PRAGMA page_size = 512; VACUUM")
    compress(folder / "None.bag", folder / "frames.bag", model="none")
    compress(next(plain.glob("*.db3")), folder / "frames.db3", model="none")
    # SQLite finds no way through a file that is cut short, so this one is salvaged.
    (folder / "cut.db3").write_bytes(next(plain.glob("*.db3")).read_bytes()[:-300])
