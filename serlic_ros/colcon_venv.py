"""Lets colcon's copy of this package find the venv that holds its dependencies.

The build writes the venv's path beside this file. Any other copy has no such record, and for it
nothing here has an effect. This runs before the dependencies are in reach, so it imports none.
"""

import functools
import os
import site
import sys
from importlib.util import find_spec
from pathlib import Path

RECORD = Path(__file__).with_name("colcon_venv.txt")


@functools.cache
def _wanted_venv() -> Path | None:
    """A venv that the user has activated comes first, if it has the dependencies."""
    if not RECORD.is_file() or (sys.prefix != sys.base_prefix and find_spec("constriction")):
        return None
    return Path(os.fsdecode(RECORD.read_bytes()))


def add_packages() -> None:
    """For a program that imports us: the venv's packages, ahead of the system's older ones."""
    if not (venv := _wanted_venv()):
        return
    packages = venv / "lib/python{}.{}/site-packages".format(*sys.version_info)
    system = {*site.getsitepackages(), site.getusersitepackages()}
    place = next((at for at, folder in enumerate(sys.path) if folder in system), len(sys.path))
    sys.path.insert(place, str(packages))


def enter() -> None:
    """For our own executables: start again in the venv's Python, unless this is it."""
    # A system service has no HOME, and ROS does not start without a place for its logs.
    os.environ.setdefault("HOME", os.path.expanduser("~"))  # noqa: PTH111
    if venv := _wanted_venv():
        python = venv / "bin/python"
        if python.exists() and python != Path(sys.executable):
            os.execv(python, [str(python), *sys.orig_argv[1:]])
