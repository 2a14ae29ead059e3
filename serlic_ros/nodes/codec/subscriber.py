"""A subscription to a compressed topic whose callback gets the decoded clouds."""

import atexit
import secrets
from collections.abc import Callable
from threading import Thread
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from sensor_msgs.msg import PointCloud2

from serlic_ros.errors import SerlicError
from serlic_ros.nodes.codec.decoder import DecoderNode
from serlic_ros.nodes.codec.handover import Handover
from serlic_ros.nodes.common.subscription import POLL_SECONDS


def subscribe(
    node: Node,
    topic: str,
    callback: Callable[[PointCloud2], None],
    *,
    callback_group: CallbackGroup | None = None,
    **parameters: Any,
) -> "DecodingSubscription":
    """Call `callback` with each cloud of a CompressedCloud topic, on `node`'s executor.

    `parameters` are the decoder node's. It returns once the kernels are loaded, and lasts until it
    is closed, `node` is destroyed, or ROS shuts down.
    """
    return DecodingSubscription(_InnerDecoder(node, topic, callback, callback_group, parameters))


class _InnerDecoder(DecoderNode):
    """A hidden node of its own, so that a slow callback holds up neither frames nor acks."""

    def __init__(
        self,
        user: Node,
        topic: str,
        callback: Callable[[PointCloud2], None],
        group: CallbackGroup | None,
        parameters: dict[str, Any],
    ) -> None:
        super().__init__(
            f"_{user.get_name()}_serlic_{secrets.token_hex(2)}",
            namespace=user.get_namespace(),
            context=user.context,
            cli_args=["--ros-args", "-r", f"points/serlic:={user.resolve_topic_name(topic)}"],
            use_global_arguments=False,
            start_parameter_services=False,
            parameter_overrides=[Parameter(key, value=value) for key, value in parameters.items()],
        )
        self.handover = Handover(self, user, callback, group)
        try:
            self.start()
            if unknown := [name for name in parameters if not self.has_parameter(name)]:
                self.finish()
                raise SerlicError(f"the decoder has no parameter {unknown[0]!r}")
        except (SerlicError, ParameterException) as error:
            self.handover.close()
            self.destroy_node()
            raise SerlicError(str(error)) from None

    def make_output(self) -> Handover:
        return self.handover

    def is_watched(self) -> bool:
        return True


class DecodingSubscription:
    def __init__(self, decoder: _InnerDecoder) -> None:
        self._decoder = decoder
        self._thread = Thread(target=self._spin, name="serlic-subscription", daemon=True)
        self._thread.start()
        atexit.register(self.close)  # a thread that Python ends inside rclpy aborts the process

    @property
    def counts(self) -> dict[str, int]:
        """Those of the decoder's diagnostics: received, dropped, failed, lost and so on."""
        return dict(self._decoder.handover.statistics.counts)

    def close(self) -> None:
        """Unsubscribe. Clouds that wait are discarded."""
        atexit.unregister(self.close)
        self._decoder.handover.close()
        self._thread.join()

    def _spin(self) -> None:
        decoder = self._decoder
        try:
            executor = SingleThreadedExecutor(context=decoder.context)
            executor.add_node(decoder)
            while decoder.handover.is_wanted():
                executor.spin_once(timeout_sec=POLL_SECONDS)
        except Exception:  # a shutdown makes whichever call of rclpy is next fail in its own way
            if decoder.context.ok():
                raise
        finally:
            decoder.handover.close()
            for worker in decoder.workers:
                worker.abandon()
            decoder.destroy_node()
