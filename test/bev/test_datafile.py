import json

import numpy as np
import pytest

from serlic_ros import SerlicError
from serlic_ros.bev.datafile import read_grids, write_grids
from serlic_ros.bev.grid import GridSpec

NAMES = ["Density", "Z_max", "Z_min", "Std_z", "Reflectivity", "Velocity"]
GRID = np.random.default_rng(0).random((6, 16, 16)).round(3)
PIXELS = GRID.ravel().tolist()
PLAIN = {"width": 16, "height": 16, "channels": 6, "count": 1, "channelNames": NAMES}
PLAIN |= {"samples": [{"pixels": PIXELS}]}


def test_a_written_file_has_the_format_and_reads_back(tmp_path):
    spec, path = GridSpec(16, x_range=(0, 20)), tmp_path / "grids.json"
    assert write_grids(path, spec, iter([GRID])) == 1
    assert json.loads(path.read_text()).items() >= PLAIN.items()
    write_grids(path, spec, [GRID, GRID / 7])
    assert read_grids(path).spec == spec
    np.testing.assert_allclose(read_grids(path).grids, [GRID, GRID / 7], atol=1e-5)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_another_program(tmp_path, encoding):
    other = PLAIN | {"width": 16.0, "note": "é", "channelNames": [n.upper() for n in NAMES[::-1]]}
    text = json.dumps(other, indent="\t", sort_keys=True, ensure_ascii=False)
    (tmp_path / "a.json").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    spec, grids = read_grids(tmp_path / "a.json")
    assert spec == GridSpec(16)
    np.testing.assert_allclose(grids, [GRID[::-1]], atol=1e-7)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not valid JSON"),
        (json.dumps(PLAIN)[:-40], "not valid JSON"),
        ("[1]", 'no "width"'),
        ({"height": 32}, "16 x 32"),
        ({"width": "wide"}, "'wide'; expected a whole number"),
        ({"count": 2}, '"count" is 2, but there are 1'),
        ({"channelNames": NAMES[:5]}, "expected Density, Z_max"),
        ({"zRange": [3, 1]}, "z range"),
        ({"samples": []}, "at least one grid"),
        ({"samples": [{"pixels": PIXELS[1:]}]}, "sample 1 has 1535 pixels; expected 1536"),
        ({"samples": [{"pixels": [None, *PIXELS[1:]]}]}, "flat list of numbers"),
        ({"samples": [{"pixels": [255, *PIXELS[1:]]}]}, "value 255; expected 0 to 1"),
        ({"samples": [{"pixels": [np.nan, *PIXELS[1:]]}]}, "value nan"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_names_its_fault(tmp_path, content, cause):
    path = tmp_path / "bad.json"
    path.write_text(content if isinstance(content, str) else json.dumps(PLAIN | content))
    with pytest.raises(SerlicError, match=f"bad.json: .*{cause}"):
        read_grids(path)
