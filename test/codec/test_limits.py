"""Small inputs that claim a great deal, read by a process that has little memory to spare."""

import bz2
import json
import re
import struct
import subprocess
import sys
import zlib
from dataclasses import asdict, replace

import lz4.frame
import numpy as np
import pytest
import safetensors.numpy
import zstandard

from fuzzing.models import random_model
from samples import drive, write_mcap, write_ros1
from serlic_ros import decode, encode
from serlic_ros.cloud import MAX_BYTES, MAX_FIELDS, MAX_POINTS, PointField
from serlic_ros.codec import describe
from serlic_ros.codec.frame.container import seal, unseal
from serlic_ros.codec.frame.wire import Writer
from serlic_ros.errors import FrameError
from serlic_ros.model import config
from serlic_ros.model.config import PRESETS, Config
from serlic_ros.model.files import MAX_FILE_BYTES
from serlic_ros.simulate import scan

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, and needs RLIMIT_AS")

CLOUD = scan(lines=4, columns=90)
SPARE, BOMB = 24 << 20, 64 << 20
READ = f"""
import json, pathlib, resource, sys
import serlic_ros

def outcome(path):
    try:
        if path.suffix == ".safetensors":
            serlic_ros.codec.Encoder(model=path)
        return f"{{sum(cloud.width for cloud in serlic_ros.read(path))}} points"
    except serlic_ros.SerlicError as error:
        return str(error)

folder = pathlib.Path(sys.argv[1])
for path in folder.glob("sound.*"):  # loads the kernels and the libraries
    outcome(path)
used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + {SPARE}, used + {SPARE}))
print(json.dumps({{path.name: outcome(path) for path in sorted(folder.iterdir())}}))
"""


def forged(sections=None, cloud=CLOUD, size=None, **layout):
    envelope, own = unseal(encode(cloud))
    envelope = replace(envelope, cloud=replace(envelope.cloud, **layout))
    return seal(replace(envelope, data_size=size or envelope.data_size), sections or own)


def of_width(width, sections=None, cloud=CLOUD):
    size = width * cloud.point_step
    return forged(sections, cloud, size, height=1, width=width, row_step=size)


def numbers(*values):
    writer = Writer()
    writer.number(*values)
    return writer.finish()


def equal_points():
    """A layout that bears the size out: one line, in order, of the most points."""
    _, sections = unseal(encode(CLOUD))
    return of_width(MAX_POINTS, [sections[0], numbers(0, 1, 0, 0, 2 * MAX_POINTS), *sections[2:]])


def with_section(place, content):
    _, sections = unseal(encode(CLOUD))
    return forged([*sections[:place], content, *sections[place + 1 :]])


def zlib_bomb():
    return zlib.compress(bytes(BOMB), 1)


def model(**settings):
    metadata = {"serlic": json.dumps(asdict(Config()) | settings)}
    return safetensors.numpy.save({"head.bias": np.zeros(27, np.float32)}, metadata)


def pcd(count=1, points=1, fields=1, encoding="binary", body=b""):
    lists = {"FIELDS": "X", "SIZE": 4, "TYPE": "F", "COUNT": count}
    lines = [key + f" {value}" * fields for key, value in lists.items()]
    return "\n".join([*lines, f"POINTS {points}", f"DATA {encoding}\n"]).encode() + body


def mcap_bomb(claimed):
    data = zstandard.compress(bytes(BOMB))
    chunk = struct.pack("<QQQII4sQ", 0, 0, claimed, 0, 4, b"zstd", len(data)) + data
    return b"\x89MCAP0\r\n\x06" + struct.pack("<Q", len(chunk)) + chunk


def ros1_bomb(compression, data):
    def record(content, **fields):
        entries = [key.encode() + b"=" + value for key, value in fields.items()]
        return sized(b"".join(map(sized, entries))) + sized(content)

    def sized(part):
        return struct.pack("<I", len(part)) + part

    start = record(b"", op=b"\3", index_pos=bytes(8), conn_count=bytes(4), chunk_count=bytes(4))
    chunk = record(data, op=b"\5", compression=compression, size=struct.pack("<I", 999))
    return b"#ROSBAG V2.0\n" + start + chunk


ORGANISED, TINY = scan(lines=4, columns=90, organised=True), scan(lines=1, columns=9)
LZF_SIZES = struct.pack("<II", 3, 4 * MAX_POINTS)
# A bare frame is a valid .serlic file.
CLAIMS = {
    "points.serlic": (lambda: of_width(MAX_POINTS + 1), f"points; the limit is {MAX_POINTS}"),
    "bytes.serlic": (lambda: forged(size=MAX_BYTES + 1), f"bytes; the limit is {MAX_BYTES}"),
    "fields.serlic": (
        lambda: forged(fields=[PointField("", 0, 2)] * (MAX_FIELDS + 1)),
        f"1025 fields; the limit is {MAX_FIELDS}",
    ),
    "count.serlic": (lambda: forged(fields=[PointField("", 0, 8, 1 << 31)]), "point_step is 22"),
    "sections.serlic": (lambda: forged([b""] * 300_000), "follow section 2050"),
    "lines.serlic": (lambda: with_section(1, numbers(1 << 30)), "the limit is 1023"),
    "most points, interleaved.serlic": (
        lambda: of_width(MAX_POINTS),
        f"{CLOUD.width} residuals for {MAX_POINTS} points",
    ),
    "most points, in order.serlic": (
        lambda: of_width(MAX_POINTS, cloud=ORGANISED),
        f"in place of {MAX_POINTS}|residuals for {MAX_POINTS}",
    ),
    "most points, borne out.serlic": (equal_points, f"memory ran out .* {MAX_POINTS} points"),
    "most bytes.serlic": (lambda: forged(size=MAX_BYTES), "holds 0 bytes in place of 10737"),
    "most bytes, opaque.serlic": (
        lambda: forged(cloud=TINY, size=MAX_BYTES),
        f"in place of {MAX_BYTES}",
    ),
    "opaque bomb.serlic": (lambda: forged([zlib_bomb()], TINY), f"in place of {len(TINY.data)}"),
    "spare bomb.serlic": (
        lambda: with_section(0, numbers(len(bomb := zlib_bomb())) + bomb),
        "holds 1 bytes in place of 0",
    ),
    "wide.safetensors": (lambda: model(width=1 << 20), "width is 1048576"),
    "states.safetensors": (
        lambda: model(width=256, expand=4, blocks=8, states=32),
        "state takes 1146880 bytes; the limit is 524288",
    ),
    "hollow.safetensors": (lambda: model(width=512, classes=256, lines=1024), "has shape None"),
    "header.safetensors": (lambda: struct.pack("<Q", 90 << 20) + b"{}", "not a serlic model"),
    "points.pcd": (lambda: pcd(points=1 << 40), "cut short"),
    "digits.pcd": (lambda: pcd(points="9" * 5000), "up to 20 digits"),
    "fields.pcd": (lambda: pcd(fields=20_000), f"20000 fields; the limit is {MAX_FIELDS}"),
    "count.pcd": (lambda: pcd(1 << 28, encoding="ascii", body=b"1"), "a point has 1073741824"),
    "lzf.pcd": (
        lambda: pcd(points=MAX_POINTS, encoding="binary_compressed", body=LZF_SIZES + b"abc"),
        "3 compressed bytes claim to be 67108864",
    ),
    "claim.mcap": (lambda: mcap_bomb(1 << 40), "claims 1099511627776 bytes; the limit is"),
    "bomb.mcap": (lambda: mcap_bomb(999), "more than 999 bytes"),
    "lz4.bag": (lambda: ros1_bomb(b"lz4", lz4.frame.compress(bytes(BOMB))), "more than 999 bytes"),
    "bz2.bag": (lambda: ros1_bomb(b"bz2", bz2.compress(bytes(BOMB))), "more than 999 bytes"),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("claims")
    for name, (make, _) in CLAIMS.items():
        (folder / name).write_bytes(make())
    with (folder / "large.safetensors").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    (folder / "sound.serlic").write_bytes(encode(CLOUD))
    write_mcap(folder / "sound.mcap", drive([CLOUD]))
    write_ros1(folder / "sound.bag", drive([CLOUD]), "LZ4")
    return json.loads(subprocess.check_output([sys.executable, "-c", READ, folder]))


@pytest.mark.parametrize("name", CLAIMS)
def test_a_claim_is_refused_under_a_memory_cap(outcomes, name):
    assert re.search(CLAIMS[name][1], outcomes[name]), outcomes[name]


def test_a_large_model_is_refused_unread(outcomes):
    assert f"bytes; the limit is {MAX_FILE_BYTES}" in outcomes["large.safetensors"]


@pytest.mark.parametrize("name", ["sound.serlic", "sound.mcap", "sound.bag"])
def test_sound_input_is_read_under_the_same_cap(outcomes, name):
    assert outcomes[name] == f"{CLOUD.width} points"


def test_every_preset_takes_the_largest_real_frames():
    assert min(preset.max_points for preset in PRESETS.values()) > 2 * 128 * 2048


def test_a_frame_whose_states_would_not_fit_is_coded_without_the_network(monkeypatch, tmp_path):
    (path := tmp_path / "model").write_bytes(random_model(Config()))
    modelled = encode(CLOUD, 0, path)
    monkeypatch.setattr(config, "_MAX_FRAME_STATE", 2 * Config().state_bytes)
    plain = encode(CLOUD, 0, path)
    assert (describe(plain).model_hash, decode(plain)) == (None, CLOUD)
    with pytest.raises(FrameError, match=f"codes {CLOUD.width} points; expected 1 to 256"):
        decode(modelled)
