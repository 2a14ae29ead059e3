"""The system's buffers that clouds pass through. No ROS here: `serlic doctor` reads them too."""

import shutil
import socket
from contextlib import suppress
from pathlib import Path

SOCKET_BYTES = 32 << 20
SEGMENT_BYTES = 32 << 20  # of shared memory, in config/fastdds.xml
_SHARED_MEMORY = Path("/dev/shm")
_SO_SNDBUFFORCE, _SO_RCVBUFFORCE = 32, 33  # Linux's, which the socket module lacks


def free_shared_memory() -> int:
    return shutil.disk_usage(_SHARED_MEMORY).free if _SHARED_MEMORY.is_dir() else 0


def granted_buffer() -> int:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        _enlarge(probe)
        return probe.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)


def enlarge_sockets() -> None:
    """No profile reaches the sockets that ROS adds for discovery on localhost, but this does."""
    for link in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):  # most are no sockets
            borrowed = socket.socket(fileno=int(link.name))
            try:
                if borrowed.type == socket.SOCK_DGRAM:
                    _enlarge(borrowed)
            finally:
                borrowed.detach()


def _enlarge(udp: socket.socket) -> None:
    for plain, forced in ((socket.SO_RCVBUF, _SO_RCVBUFFORCE), (socket.SO_SNDBUF, _SO_SNDBUFFORCE)):
        if udp.getsockopt(socket.SOL_SOCKET, plain) < SOCKET_BYTES:
            udp.setsockopt(socket.SOL_SOCKET, plain, SOCKET_BYTES)  # stops at the system's limit
            with suppress(PermissionError):  # needs CAP_NET_ADMIN
                udp.setsockopt(socket.SOL_SOCKET, forced, SOCKET_BYTES)
