"""The ROS 2 nodes: codec/ and latent/ hold a pair each, link/ the remote view, and common/ what
all share. `subscribe` puts the decoder inside a node of the user's own."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from serlic_ros.nodes.codec.subscriber import subscribe

__all__ = ["subscribe"]


def __getattr__(name: str) -> Any:
    """On first use, since the launch files import this package, and need no codec."""
    if name != "subscribe":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from serlic_ros.nodes.codec.subscriber import subscribe

    return subscribe
