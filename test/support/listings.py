"""The listings of the specification, made ready to run."""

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

from serlic_ros.codec.frame.columns import from_keys, to_keys
from serlic_ros.codec.frame.wire import Reader

ROOT = Path(__file__).resolve().parents[2]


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


def load_listings(branches, pages):
    names = {**primitives(), "note": branches.note}
    for page in pages:
        text, branches.page = page.read_text(), page.name
        for block in re.finditer(r"```python\n(.*?)```", text, re.DOTALL):
            tree = ast.parse("\n" * text.count("\n", 0, block.start(1)) + block[1])
            exec(compile(ast.fix_missing_locations(branches.visit(tree)), page, "exec"), names)
    return SimpleNamespace(**names)
