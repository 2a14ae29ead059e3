"""Settings that let Fast DDS carry clouds. docs/robot.md has what each one buys."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from xml.etree import ElementTree

from serlic_ros.nodes.common import buffers
from serlic_ros.nodes.common.config import config_file

PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_IMPLICIT_PROFILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")
_TRANSPORTS = "FASTDDS_BUILTIN_TRANSPORTS"
_LEAST_FOR_UDP = 2 << 20  # as Linux reports a buffer: twice what was asked for

# A sender's shared-memory segment holds 512 KB, and is not ours to enlarge. Where the system lets a
# socket's buffer hold much more than that, we give senders only a UDP address.
_RECEIVE_BY_UDP = """
<defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
"""
# One lost packet takes a whole 64 KB datagram with it, and the default heartbeat asks what is
# missing only every 3 s. So we send datagrams of one packet, ask every 35 ms, and resend at once.
# A heartbeat in the middle of a frame would have the rest of it sent twice, and choke a slow link.
_SEND_OVER_LINK = """
<data_writer profile_name="serlic_writer" is_default_profile="true">
  <qos><disable_heartbeat_piggyback>true</disable_heartbeat_piggyback></qos>
  <times>
    <{0}><sec>0</sec><nanosec>35000000</nanosec></{0}>
    <{1}><sec>0</sec><nanosec>500000</nanosec></{1}>
  </times>
  <propertiesPolicy><properties><property>
    <name>fastdds.max_message_size</name><value>1400</value>
  </property></properties></propertiesPolicy>
</data_writer>
"""
_TIMES = ("heartbeat_period", "nack_response_delay")
_TIMES_IN_FAST_DDS_2 = ("heartbeatPeriod", "nackResponseDelay")


def profile_variable() -> str:
    return PROFILE_VARIABLES[_is_fast_dds_2()]


@contextmanager
def tuned(reads_driver: bool = False, feeds_link: bool = False) -> Iterator[None]:
    """Make a process's first node inside this. Whatever the user has set stays in force."""
    shipped = Path(config_file("fastdds.xml"))
    given = [os.environ[name] for name in PROFILE_VARIABLES if os.environ.get(name)]
    has_own_profile = any(Path(path).resolve() != shipped.resolve() for path in given)
    transports = os.environ.get(_TRANSPORTS, "")
    has_own_options = "?" in transports  # such as the sizes of datagrams and buffers
    if has_own_profile or has_own_options or any(map(os.path.exists, _IMPLICIT_PROFILES)):
        yield
        return
    profiles = _parse(shipped)
    # Where the user has chosen the shipped profile, the driver has its large segment too.
    if not given:
        if transports not in ("", "DEFAULT") or not _has_room_for_segment():
            profiles.remove(next(profiles.iter("transport_descriptors")))
            next(profiles.iter("rtps")).clear()
        if reads_driver and not transports and buffers.granted_buffer() >= _LEAST_FOR_UDP:
            next(profiles.iter("rtps")).append(ElementTree.fromstring(_RECEIVE_BY_UDP))
    if feeds_link:
        names = _TIMES_IN_FAST_DDS_2 if _is_fast_dds_2() else _TIMES
        profiles.append(ElementTree.fromstring(_SEND_OVER_LINK.format(*names)))
    with NamedTemporaryFile(prefix="serlic_", suffix=".xml") as file:
        ElementTree.ElementTree(profiles).write(file.name)
        settings = {profile_variable(): file.name}
        if not transports and os.environ.get("ROS_DISTRO") not in ("humble", "iron"):
            # Or a full queue on the way to one subscriber would block `publish` for all of them.
            settings[_TRANSPORTS] = "DEFAULT?non_blocking=true"
        with _environment(settings):
            yield
    buffers.enlarge_sockets()


@contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    """A child process would take settings that stayed for the user's own."""
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            del os.environ[name]
        os.environ.update(before)


def _parse(path: Path) -> ElementTree.Element:
    profiles = ElementTree.parse(path).getroot()
    for element in profiles.iter():  # Fast DDS would not know the tags under ElementTree's prefix
        element.tag = element.tag.partition("}")[2]
    return profiles


def _has_room_for_segment() -> bool:
    """With as much to spare, or we would take a container's last shared memory from others."""
    return buffers.free_shared_memory() >= 1.5 * buffers.SEGMENT_BYTES


def _is_fast_dds_2() -> bool:
    return os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy")
