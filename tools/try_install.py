"""Use the installed package in the current folder, and fail on any error or warning."""

import subprocess
import sys
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
LIBRARY = """
import serlic_ros
from serlic_ros import codec
codec.self_test(codec.Encoder())
for cloud in serlic_ros.read("drive.mcap"):
    assert serlic_ros.decode(serlic_ros.encode(cloud, precision=0)).data == cloud.data
"""
COMMANDS = """
--help
compress drive.mcap small.mcap
verify drive.mcap small.mcap
info small.mcap
decompress small.mcap restored.mcap
export small.mcap out --format pcd --frames 1:
view small.mcap
doctor
bev project drive.mcap drive.json
bev eval drive.json -o report.png
"""


def run(*command: str | Path) -> None:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode or "warning" in result.stderr.lower():
        sys.exit(f"{' '.join(map(str, command))}\n{result.stdout}{result.stderr}")


if __name__ == "__main__":
    run(sys.executable, TOOLS / "make_bag.py", "drive.mcap", "2")
    run(sys.executable, "-c", LIBRARY)
    for line in COMMANDS.strip().splitlines():
        run(Path(sys.executable).with_name("serlic"), *line.split())
