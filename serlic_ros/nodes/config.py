"""The installed files of config/."""

import os
from pathlib import Path

from ament_index_python.packages import get_package_share_directory

PROFILE_VARIABLE = "FASTDDS_DEFAULT_PROFILES_FILE"
OLD_PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
OLD_DISTRIBUTIONS = ("humble", "iron", "jazzy")


def config_file(name: str) -> str:
    return str(Path(get_package_share_directory("serlic_ros"), "config", name))


def use_large_message_profile() -> None:
    """Select our Fast DDS profile, unless the user has one. Call it before `rclpy.init`."""
    if not (os.environ.get(PROFILE_VARIABLE) or os.environ.get(OLD_PROFILE_VARIABLE)):
        is_old = os.environ.get("ROS_DISTRO") in OLD_DISTRIBUTIONS
        variable = OLD_PROFILE_VARIABLE if is_old else PROFILE_VARIABLE
        os.environ[variable] = config_file("fastdds.xml")
