"""Tell a recording that has not ended. A sqlite3 file looks whole at any moment."""

import fcntl
import os
import re
import signal
import sys
from pathlib import Path

from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.description import FILE_NAME
from serlic_ros.io.bags.storage import bag_suffix


def unfinished(bag: Bag) -> list[str]:
    """A sentence for each sqlite3 file of the bag that may yet grow."""
    causes = []
    for file in bag.files:
        if bag_suffix(file) != ".db3" or not file.is_file():
            continue
        if _is_open_for_writing(file):
            causes.append(f"{file}: unfinished: a program still has it open for writing")
        elif _is_last_split(file, bag.neighbours):
            causes.append(
                f"{file}: unfinished: its folder has no {FILE_NAME}, so it is still being "
                "recorded, or its recorder was killed; then run `ros2 bag reindex`"
            )
    return causes


def _is_open_for_writing(path: Path) -> bool:
    """Linux refuses a read lease on such a file. It tells only the file's owner, and root."""
    if sys.platform != "linux":
        return False
    try:
        with path.open("rb") as file:
            # Whoever opens the file during the lease sends us this signal, which is ignored.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        return _is_local(path)
    except OSError:
        pass
    return False


def _is_local(path: Path) -> bool:
    """NFS and SMB refuse a lease for reasons of their own."""
    device = path.stat().st_dev
    number = f"{os.major(device)}:{os.minor(device)}"
    mounts = Path("/proc/self/mountinfo").read_text(errors="replace")
    return not re.search(rf"^\d+ \d+ {number} .* - (nfs|cifs|smb)", mounts, re.MULTILINE)


def _is_last_split(path: Path, neighbours: tuple[Path, ...]) -> bool:
    """rosbag2 names a bag's files after its folder, and writes the description when it ends."""
    if not neighbours:
        return False
    name = re.compile(re.escape(path.absolute().parent.name) + r"(_\d+)?\.db3")
    return [file for file in neighbours if name.fullmatch(file.name)][-1:] == [path]
