"""Imports point one way."""

import ast
from collections import defaultdict
from importlib.util import resolve_name
from pathlib import Path

import pytest

import serlic_ros
from serlic_ros import jit

PACKAGE = Path(serlic_ros.__file__).parent
# From the top down. A part imports only from its own layer and those below.
LAYERS = [
    {"cli", "doctor", "nodes", "msg"},
    {"bench", "bev", "convert", "io", "training", "view"},
    {"streams"},
    {"codec", "preview"},
    {"model"},
    {
        "cloud",
        "colcon_venv",
        "compare",
        "errors",
        "intrinsics",
        "jit",
        "odometry",
        "selection",
        "simulate",
    },
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}
TREES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): ast.parse(path.read_text())
    for path in PACKAGE.rglob("[!.]*.py")
    if path != PACKAGE / "__init__.py"
}


def imported_by(module):
    """Dotted names within the package, also those that a function imports when it runs."""
    names = []
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            folder = f"serlic_ros.{module}".rpartition(".")[0]
            source = resolve_name("." * node.level + (node.module or ""), folder)
            names += [f"{source}.{alias.name}" for alias in node.names]
    inside = [name.removeprefix("serlic_ros.") for name in names if name.startswith("serlic_ros.")]
    return [serlic_ros._HOMES.get(name, name) for name in inside]


IMPORTS = [(module, name) for module in TREES for name in imported_by(module)]


def part_of(name):
    return name.partition(".")[0]


def imports_between(source, target):
    return [
        (module, name)
        for module, name in IMPORTS
        if f"{module}.".startswith(f"{source}.") and f"{name}.".startswith(f"{target}.")
    ]


def test_every_part_has_a_layer():
    assert {part_of(module) for module in TREES} - set(DEPTH) == set()


def test_no_import_points_up():
    assert ("cli.__main__", "cli.main") in IMPORTS
    assert [(a, b) for a, b in IMPORTS if DEPTH[part_of(b)] < DEPTH[part_of(a)]] == []


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("bev", "codec"),
        ("io", "convert"),
        ("view", "convert.workers"),
    ],
)
def test_parts_that_stay_apart(source, target):
    assert all(any(module.startswith(name) for module in TREES) for name in (source, target))
    assert imports_between(source, target) == []


def test_the_decoder_reaches_none_of_the_encoders_analysis():
    reached, waiting = set(), ["codec.decoder"]
    while waiting:
        if (name := waiting.pop()) in TREES and name not in reached:
            reached.add(name)
            waiting += [part for n in imported_by(name) for part in (n, n.rpartition(".")[0])]
    assert "codec.geometry.rays" in reached
    assert [name for name in reached if name.startswith("codec.analysis")] == []


@pytest.mark.parametrize("folder", jit._ABOVE_KERNELS)
def test_no_kernel_lives_where_the_cache_would_miss_a_change(folder):
    assert folder in LAYERS[0]
    assert imports_between(folder, "jit.kernel") + imports_between(folder, "jit.inline") == []


def test_no_class_name_is_defined_twice():
    homes = defaultdict(list)
    for module, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}
