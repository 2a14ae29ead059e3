"""Real-time LiDAR point cloud compression, with or without ROS 2."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

from serlic_ros import colcon_venv
from serlic_ros.errors import SerlicError

if TYPE_CHECKING:
    from serlic_ros.cloud import Cloud
    from serlic_ros.codec import encode, encode_stream
    from serlic_ros.io import Recording, read
    from serlic_ros.preview import preview_stream
    from serlic_ros.streams import decode, decode_stream

__all__ = [
    "Cloud",
    "Recording",
    "SerlicError",
    "decode",
    "decode_stream",
    "encode",
    "encode_stream",
    "preview_stream",
    "read",
]

# colcon generates `serlic_ros.msg` in another folder of this name.
__path__ = extend_path(__path__, __name__)
colcon_venv.add_packages()

# Imported on first use: Numba alone takes longer to load than `serlic --help` may.
_HOMES = {
    "Cloud": "cloud",
    "Recording": "io",
    "decode": "streams",
    "decode_stream": "streams",
    "encode": "codec",
    "encode_stream": "codec",
    "preview_stream": "preview",
    "read": "io",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
