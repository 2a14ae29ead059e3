import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]

# A shell starts background jobs with Ctrl-C ignored, and the tests' processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under xdist, one worker takes every test that starts nodes, so that they have a core."""
    for item in items:
        if "nodes" in item.path.parts[-2:] or item.path.name == "test_ros.py":
            item.add_marker(pytest.mark.xdist_group("ros"))


@pytest.fixture(scope="session")
def real_data(tmp_path_factory):
    """A folder of real scans: `real_data / "kitti/test"`, `"nuscenes/test"`, `"robots/test"`..."""
    source = Path(os.environ.get("SERLIC_DATA", ROOT.parent / "shared/data")).resolve()
    if not (source / "unpack.py").is_file():
        pytest.skip(f"no real scans in {source}; set SERLIC_DATA to their folder")
    folder = tmp_path_factory.mktemp("real_data")
    subprocess.run([sys.executable, source / "unpack.py", folder], check=True)
    for name in ("robots", "processed", "files", "baselines.tsv"):
        (folder / name).symlink_to(source / name)
    return folder


@pytest.fixture(autouse=True)
def model_folder(tmp_path_factory, monkeypatch):
    """Keeps the tests' models out of the user's own store."""
    folder = tmp_path_factory.mktemp("models")
    monkeypatch.setenv("SERLIC_MODEL_DIR", str(folder))
    return folder
