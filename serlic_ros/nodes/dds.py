"""Settings that let Fast DDS carry clouds. docs/links.md has what each one buys."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from xml.etree import ElementTree

from serlic_ros.nodes.config import config_file

PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_IMPLICIT_PROFILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")
_SOCKET_BYTES = 32 << 20
_SO_SNDBUFFORCE, _SO_RCVBUFFORCE = 32, 33  # Linux's, which the socket module lacks

# A sender's shared-memory segment is smaller than a cloud, and is not ours to enlarge. A socket's
# buffer is, so we give senders only a UDP address.
_RECEIVE_BY_UDP = """
<defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
"""
# One lost packet takes a whole 64 KB datagram with it, and the default heartbeat asks what is
# missing only every 3 s. So we send datagrams of one packet, and ask every 50 ms. A heartbeat
# in the middle of a frame would have the rest of it sent twice, and so choke a slow link.
_SEND_OVER_LINK = """
<data_writer profile_name="serlic_writer" is_default_profile="true">
  <qos><disable_heartbeat_piggyback>true</disable_heartbeat_piggyback></qos>
  <times><{heartbeat}><sec>0</sec><nanosec>50000000</nanosec></{heartbeat}></times>
  <propertiesPolicy><properties><property>
    <name>fastdds.max_message_size</name><value>1400</value>
  </property></properties></propertiesPolicy>
</data_writer>
"""


def profile_variable() -> str:
    return PROFILE_VARIABLES[_is_fast_dds_2()]


@contextmanager
def tuned(reads_driver: bool = False, feeds_link: bool = False) -> Iterator[None]:
    """Make a process's first node inside this. A profile of the user's own turns it all off."""
    shipped = Path(config_file("fastdds.xml"))
    given = {name: os.environ[name] for name in PROFILE_VARIABLES if os.environ.get(name)}
    is_shipped = all(Path(path).resolve() == shipped.resolve() for path in given.values())
    if not is_shipped or any(map(os.path.exists, _IMPLICIT_PROFILES)):
        yield
        return
    if os.environ.get("ROS_DISTRO") not in ("humble", "iron"):
        # Or a full queue on the way to one subscriber would block `publish` for all of them.
        os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "DEFAULT?non_blocking=true")
    with NamedTemporaryFile(prefix="serlic_", suffix=".xml") as file:
        # Where the user has chosen the shipped profile, the driver has its large segment too.
        by_udp = reads_driver and not given and _uses_default_transports()
        _extended(shipped, by_udp, feeds_link).write(file.name)
        os.environ[profile_variable()] = file.name
        try:
            yield
        finally:
            del os.environ[profile_variable()]
            os.environ.update(given)
    _enlarge_sockets()


def _extended(shipped: Path, by_udp: bool, feeds_link: bool) -> "ElementTree.ElementTree":
    profiles = ElementTree.parse(shipped).getroot()
    for element in profiles.iter():  # Fast DDS would not know the tags under ElementTree's prefix
        element.tag = element.tag.partition("}")[2]
    if by_udp:
        next(profiles.iter("rtps")).append(ElementTree.fromstring(_RECEIVE_BY_UDP))
    if feeds_link:
        heartbeat = "heartbeatPeriod" if _is_fast_dds_2() else "heartbeat_period"
        profiles.append(ElementTree.fromstring(_SEND_OVER_LINK.format(heartbeat=heartbeat)))
    return ElementTree.ElementTree(profiles)


def _uses_default_transports() -> bool:
    return os.environ.get("FASTDDS_BUILTIN_TRANSPORTS", "DEFAULT").partition("?")[0] == "DEFAULT"


def _is_fast_dds_2() -> bool:
    return os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy")


def _enlarge_sockets() -> None:
    """No profile reaches the sockets that ROS adds for discovery on localhost, but this does."""
    for link in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):  # most are no sockets
            borrowed = socket.socket(fileno=int(link.name))
            try:
                if borrowed.type == socket.SOCK_DGRAM:
                    # The first two stop at the system's limits. The others need CAP_NET_ADMIN.
                    for size in (
                        socket.SO_RCVBUF,
                        socket.SO_SNDBUF,
                        _SO_RCVBUFFORCE,
                        _SO_SNDBUFFORCE,
                    ):
                        borrowed.setsockopt(socket.SOL_SOCKET, size, _SOCKET_BYTES)
            finally:
                borrowed.detach()
