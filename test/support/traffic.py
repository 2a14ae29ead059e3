"""Messages and connections that the node tests share."""

import sys
from dataclasses import replace

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import PointCloud2

from serlic_ros.cloud import Header
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes.common.messages import byte_array, to_message
from serlic_ros.simulate import scan

SMALL = scan(lines=16, columns=128)
PROBE = replace(SMALL, header=Header(frame_id="probe"))


def without_probes(messages):
    return [message for message in messages if message.header.frame_id != "probe"]


def connected(rig, kind, topic, qos=10):
    """A publisher of clouds, and what arrives on `topic`, once the way between them is open."""
    received = rig.listen(kind, topic)
    publisher = rig.node.create_publisher(PointCloud2, "points", qos)
    rig.repeat(publisher, to_message(PROBE), until=lambda: received)
    return publisher, received


def compressed(data, model=b"", sequence=0):
    return CompressedCloud(data=byte_array(data), model=byte_array(model), sequence=sequence)


def altered_encoder(statement, namespace="/"):
    """The encoder's command, with a fault or a limit that `statement` puts in."""
    code = f"import serlic_ros.nodes.codec.encoder as node\n{statement}\nexit(node.main())"
    return [sys.executable, "-c", code, "--ros-args", "-r", f"__ns:={namespace}"]


def diagnostics(rig, topic):
    """A list that fills with the statuses of one output topic, as dictionaries."""
    statuses = []

    def hear(report):
        for status in report.status:
            if status.name.endswith(f"{rig.namespace}/{topic}"):
                values = {pair.key: float(pair.value) for pair in status.values}
                statuses.append(values | {"level": status.level, "message": status.message})

    rig.node.create_subscription(DiagnosticArray, "/diagnostics", hear, 100)
    rig.wait(lambda: statuses)
    return statuses


def parameter_setter(rig):
    """A function that sets one of the encoder's parameters, and returns its answer."""
    client = rig.node.create_client(SetParameters, "serlic_encoder/set_parameters")
    rig.wait(client.service_is_ready)

    def change(name, value):
        parameter = Parameter(name, value=value).to_parameter_msg()
        answer = rig.call(client, SetParameters.Request(parameters=[parameter]))
        return answer.results[0]

    return change
