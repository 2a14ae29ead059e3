"""Whether the package, its kernels and its ROS message are in working order."""

import os
import platform
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec

from serlic_ros.doctor.finding import Finding
from serlic_ros.errors import SerlicError

SET_UP = "In a colcon workspace, run src/serlic_ros/tools/setup"


def check_packages() -> Finding:
    try:
        for part in ("codec", "convert", "io"):
            import_module(f"serlic_ros.{part}")
    except Exception as error:  # noqa: BLE001  # a broken package can raise anything
        state = f"{sys.executable} cannot load the codec: {type(error).__name__}: {error}"
        return Finding("Install", state, f"{SET_UP}. Elsewhere, pip install it again.", True)
    numpy, numba = (import_module(name).__version__ for name in ("numpy", "numba"))
    python = platform.python_version()
    return Finding("Install", f"Python {python}, NumPy {numpy} and Numba {numba}, in {sys.prefix}")


def check_ros() -> Finding:
    if not find_spec("rclpy"):
        return Finding("ROS", "not sourced, and only the nodes need it")
    try:
        from rclpy.type_support import check_for_type_support
        from rclpy.utilities import get_rmw_implementation_identifier

        check_for_type_support(import_module("serlic_ros.msg").CompressedCloud)
        middleware = get_rmw_implementation_identifier()
    except Exception as error:  # noqa: BLE001  # rclpy's loader has error types of its own
        advice = f"The nodes cannot start. {SET_UP}, and then source install/setup.bash."
        return Finding("ROS", f"the package's message does not load: {error}", advice)
    return Finding("ROS", f"{os.environ.get('ROS_DISTRO', 'sourced')}, with {middleware}")


def check_codec(model: str) -> Iterator[Finding]:
    """The cache, and then the self-test. Kernels that the cache lacks are compiled."""
    from numba.core import event

    from serlic_ros import codec, preview
    from serlic_ros.jit import cache_directory

    folder, start = cache_directory(), time.perf_counter()
    with event.install_recorder("numba:compile") as compilations:
        codec.warmup(model)
        preview.warmup()
    seconds = f"{time.perf_counter() - start:.1f} s"
    if not compilations.buffer:
        yield Finding("Kernels", f"loaded from {folder} in {seconds}")
    elif _is_writable(str(folder)):
        yield Finding("Kernels", f"compiled in {seconds}; later starts load them from {folder}")
    else:
        advice = "Set SERLIC_CACHE_DIR to a folder that this user can write, and run serlic warmup."
        yield Finding("Kernels", f"every start takes {seconds}: {folder} cannot keep them", advice)
    try:
        codec.self_test(codec.Encoder(model=model))
    except SerlicError as error:
        yield Finding("Self-test", str(error), "Compress nothing here until it passes.", True)
    else:
        yield Finding("Self-test", "frames from another machine decode to the same bytes")


def _is_writable(folder: str) -> bool:
    """`os.access` knows nothing of a full disk."""
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            return bool(probe.write(bytes(1 << 16)))
    except OSError:
        return False
