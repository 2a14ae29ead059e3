"""The installed files of config/."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory


def config_file(name: str) -> str:
    return str(Path(get_package_share_directory("serlic_ros"), "config", name))
