"""Runs the listings in docs/format.md and docs/format/ as a second decoder.

What those pages give as tables or prose (pieces, header, columns) is taken from the package.
"""

import ast
import ctypes.util
import re
from bisect import bisect_right
from decimal import Context, Decimal
from itertools import accumulate
from pathlib import Path
from types import SimpleNamespace

import numba
import numpy as np

import golden
from serlic_ros.codec.frame.columns import from_keys, split_point, to_keys
from serlic_ros.codec.frame.container import unseal
from serlic_ros.codec.frame.wire import Reader
from serlic_ros.model.files import from_bytes
from serlic_ros.model.store import find_model

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "docs/format.md", *sorted(ROOT.glob("docs/format/*.md"))]


def libm_fma(name, c_type, kind):
    function = ctypes.CFUNCTYPE(*[c_type] * 4)((name, ctypes.CDLL(ctypes.util.find_library("m"))))

    @numba.vectorize([kind(kind, kind, kind)])
    def fma(a, b, c):
        return function(a, b, c)

    return fma.ufunc


def primitives():
    fma64 = libm_fma("fma", ctypes.c_double, numba.float64)
    fma32 = libm_fma("fmaf", ctypes.c_float, numba.float32)

    def fma(*operands):
        if any(getattr(x, "dtype", None) == np.float32 for x in operands):
            return fma32(*(np.asarray(x, np.float32) for x in operands))
        return fma64(*operands)

    return {
        "fma": fma,
        "bits": lambda x: np.asarray(x).view(f"i{np.asarray(x).itemsize}"),
        "double": lambda n: np.int64(n).view(np.float64),
        "single": lambda n: n.view(np.float32),
        "INT32": np.dtype(np.int32),
        "INT64": np.dtype(np.int64),
        "np": np,
        **{name: getattr(np, name) for name in ("sqrt", "floor", "rint", "copysign", "where")},
        **{f.__name__: f for f in (accumulate, bisect_right, Context, Decimal)},
        **{f.__name__: f for f in (Reader, from_keys, to_keys)},
    }


class Branches(ast.NodeTransformer):
    """Makes each `if` and `where` of the listings note which ways it goes."""

    def __init__(self):
        self.page, self.taken = "", {}

    def note(self, label, test):
        if len(taken := self.taken[label]) < 2:
            taken.update(test.ravel().tolist() if isinstance(test, np.ndarray) else [bool(test)])
        return test

    def watched(self, test):
        label = f"{self.page}:{test.lineno}:{test.col_offset}: {ast.unparse(test)}"
        self.taken[label] = set()
        return ast.Call(ast.Name("note", ast.Load()), [ast.Constant(label), test], [])

    def visit(self, node):
        self.generic_visit(node)
        if isinstance(node, ast.If | ast.IfExp):
            node.test = self.watched(node.test)
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "where":
            node.args[0] = self.watched(node.args[0])
        return node


def load_listings(branches):
    names = {**primitives(), "note": branches.note}
    for page in PAGES:
        text, branches.page = page.read_text(), page.name
        for block in re.finditer(r"```python\n(.*?)```", text, re.DOTALL):
            tree = ast.parse("\n" * text.count("\n", 0, block.start(1)) + block[1])
            exec(compile(ast.fix_missing_locations(branches.visit(tree)), page, "exec"), names)
    return SimpleNamespace(**names)


def decode_points(listings, envelope, sections):
    cloud, model, modelled = envelope.cloud, None, None
    axes, columns = split_point(cloud, envelope.version)
    axes = [axes[2], *axes[:2]] if envelope.is_turned else axes
    if envelope.model_hash:
        config, calibration, tensors = from_bytes(find_model(envelope.model_hash).data)
        model = SimpleNamespace(**vars(config), tensors=tensors | calibration._asdict())
        modelled = columns[envelope.modelled_column]
    points = np.zeros((cloud.height * cloud.width, cloud.point_step), np.uint8)
    readers = [Reader(section) for section in sections[1:]]
    with np.errstate(all="ignore"):
        found = listings.read_points(readers, len(points), axes, columns, model, modelled)
    for column, keys in found.items():
        column.write(points, keys)
    return points


def test_the_listings_decode_the_golden_frames_and_those_take_every_branch():
    branches = Branches()
    listings = load_listings(branches)
    for name in golden.listed(golden.FOLDER / golden.FRAMES):
        envelope, sections = unseal(frame := golden.load_frame(name))
        if not envelope.is_opaque:
            points = decode_points(listings, envelope, sections)
            assert np.array_equal(points, golden.decode(frame).point_bytes()), name
    assert len(branches.taken) > 50
    missed = [f"{label} is only {ways}" for label, ways in branches.taken.items() if len(ways) < 2]
    assert not missed, "\n".join(missed)
