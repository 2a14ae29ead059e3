"""The node tests run the installed executables as processes, over real rclpy and DDS."""

import os
import uuid
from contextlib import ExitStack

import pytest

# `make test` builds the package, so there a missing ROS is a failure and no reason to skip.
if not os.environ.get("SERLIC_REQUIRE_ROS"):
    pytest.importorskip("serlic_ros.msg", reason="needs ROS and a colcon build: see make test")

import rclpy

from serlic_ros.codec import warmup
from serlic_ros.model.files import from_bytes, to_bytes
from serlic_ros.model.store import load_model
from serlic_ros.nodes.demo.player import spin_until
from serlic_ros.nodes.demo.processes import NodeProcess, local_ros, node_command

WAIT_SECONDS = 60


class Rig:
    """A test's own node and namespace, and the processes that it starts there."""

    def __init__(self, stack, folder):
        self.namespace = f"/test_{uuid.uuid4().hex}"
        self.node = rclpy.create_node("rig", namespace=self.namespace)
        stack.callback(self.node.destroy_node)
        self._stack, self._log = stack, folder / "log.txt"

    def log(self):
        return self._log.read_text()

    def run(self, command):
        log = self._stack.enter_context(self._log.open("a"))
        return self._stack.enter_context(NodeProcess([str(part) for part in command], log))

    def start(self, name, **parameters):
        return self.run(node_command(name, self.namespace, **parameters))

    def wait(self, condition):
        assert spin_until(self.node, condition, WAIT_SECONDS), self.log()

    def listen(self, kind, topic, qos=100):
        """A list that fills with the topic's messages. Returns once the topic has a publisher."""
        received = []
        self.node.create_subscription(kind, topic, received.append, qos)
        self.wait(lambda: self.node.count_publishers(self.node.resolve_topic_name(topic)))
        return received

    def call(self, client, request):
        """Ask until it answers: a service drops its answer if it has yet to discover the client."""
        answers = []

        def attempt():
            answers.append(client.call_async(request))
            return spin_until(self.node, answers[-1].done, 5)

        self.wait(attempt)
        return answers[-1].result()

    def repeat(self, publisher, message, until):
        """Publish until it has an effect: neither end can see when all links are matched."""

        def attempt():
            publisher.publish(message)
            return spin_until(self.node, until, 0.3)

        self.wait(attempt)


@pytest.fixture(scope="session")
def ros():
    warmup()
    with local_ros():
        yield


@pytest.fixture
def rig(ros, tmp_path):
    with ExitStack() as stack:
        yield Rig(stack, tmp_path)


@pytest.fixture
def model(tmp_path):
    """The file of a model of the user's own."""
    config, calibration, tensors = from_bytes(load_model("general").data)
    tensors["line_prior"] = tensors["line_prior"] + 0.25
    path = tmp_path / "my_robot.safetensors"
    path.write_bytes(to_bytes(config, calibration, tensors))
    return path
