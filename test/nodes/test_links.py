"""Programs with no profile of ours, and links that lose packets. `make links` gives the figures."""

import os
import time

import pytest

from network import Host, Link, is_permitted, wait, wrong_clouds
from serlic_ros.nodes.common.dds import PROFILE_VARIABLES, tuned
from traffic import altered_encoder


@pytest.fixture
def hosts(ros):
    if not is_permitted():
        pytest.skip("making network namespaces needs root and iproute2")
    with Host() as robot, Host() as base, Link(robot, base) as link:
        yield robot, base, link


def hears_more(listener, count):
    start = time.time()
    wait(lambda: len(listener.messages(start)) >= count)


def test_a_bad_link_gives_no_wrong_cloud_and_never_starves_the_recorder(hosts):
    robot, base, link = hosts
    driver = robot.actor("driver", "best_effort")
    recorder, viewer = (
        robot.actor("listener", "points/serlic"),
        base.actor("listener", "points/decoded"),
    )
    robot.node("encoder")
    base.node("decoder")
    hears_more(viewer, 3)
    link.loss = 0.05
    hears_more(viewer, 10)
    link.loss = 1
    hears_more(recorder, 25)
    link.loss = 0
    hears_more(viewer, 3)
    # At this rate one frame takes minutes, so a blocking send would stop the recording.
    robot.shell("tc qdisc add dev wire root tbf rate 8kbit burst 16k limit 1g")
    hears_more(recorder, 30)
    assert wrong_clouds(driver, viewer) == []


def test_previews_follow_a_slow_link_and_the_recorder_misses_nothing(hosts):
    robot, base, link = hosts
    link.mbps, link.delay, link.loss = 1, 0.05, 0.01
    robot.actor("driver", "reliable", "--bytes", 400_000)  # about 4 Mbit/s of full frames
    recorder = robot.actor("listener", "points/serlic")
    limited = robot.actor("listener", "points/serlic_limited")
    viewer = base.actor("listener", "points/decoded")
    base.node("decoder", remap={"points/serlic": "points/serlic_limited"})
    robot.node("encoder", max_mbps=100, queue_size=100)
    hears_more(viewer, 10)
    start = time.time()
    hears_more(viewer, 20)
    assert all(frame["voxel"] for frame in limited.messages(start).values())

    link.loss, cut_at = 1, time.time()
    hears_more(recorder, 20)
    assert len(limited.messages(cut_at)) <= 8
    link.loss = 0
    hears_more(viewer, 5)
    numbers = [frame["sequence"] for frame in recorder.messages(start).values()]
    assert numbers == [*range(numbers[0], numbers[-1] + 1)]


def test_the_encoder_says_when_clouds_are_lost_and_names_the_cure(hosts):
    robot, base, link = hosts
    robot.actor("driver", "best_effort")
    encoder = base.node("encoder", model="none")
    hears_more(base.actor("listener", "points/serlic"), 1)
    link.loss = 0.001
    wait(lambda: "did not arrive" in encoder.log.getvalue())
    assert "net.core.rmem_max" in encoder.log.getvalue()
    link.loss = 0.2
    wait(lambda: "nothing arrives" in encoder.log.getvalue())


@pytest.mark.parametrize("variable", PROFILE_VARIABLES)
def test_a_profile_of_the_users_own_stays_in_force(monkeypatch, variable):
    monkeypatch.setenv(variable, "mine.xml")
    before = dict(os.environ)
    with tuned(reads_driver=True, feeds_link=True):
        assert dict(os.environ) == before


def test_the_users_options_for_the_transports_stay_in_force(monkeypatch):
    monkeypatch.setenv("FASTDDS_BUILTIN_TRANSPORTS", "LARGE_DATA?max_msg_size=1MB")
    before = dict(os.environ)
    with tuned(reads_driver=True, feeds_link=True):
        assert dict(os.environ) == before


@pytest.mark.parametrize("name", ["encoder", "latent_encoder"])
def test_a_node_told_to_use_udp_needs_no_shared_memory_with_its_peers(hosts, name):
    robot, *_ = hosts
    own_memory = 'mount -t tmpfs shm /dev/shm && FASTDDS_BUILTIN_TRANSPORTS=UDPv4 exec "$@"'
    robot.actor("driver", "reliable", "--bytes", 40_000)
    recorder = robot.actor("listener", "points/serlic" if name == "encoder" else "points/latent")
    robot.node(name, "unshare", "--mount", "sh", "-c", own_memory, "sh")
    hears_more(recorder, 20)


def test_with_small_socket_buffers_the_encoder_hears_what_a_plain_subscriber_does(hosts):
    robot, *_ = hosts
    # On one core, a driver of higher priority writes each cloud before the encoder reads any of it.
    one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    robot.actor("driver", "best_effort", "--bytes", 490_000, "--urgent", wrapper=one_core)
    plain = robot.actor("listener", "points", "best_effort")
    recorder = robot.actor("listener", "points/serlic")
    # Asking for this much is what a system with that limit makes of asking for more.
    limit = "import serlic_ros.nodes.common.buffers as buffers; buffers.SOCKET_BYTES = 212992"
    robot.run([*one_core, *altered_encoder(limit)])
    hears_more(recorder, 3)
    start = time.time()
    hears_more(plain, 30)
    end = time.time()
    hears_more(recorder, 1)
    assert len(recorder.messages(start, end)) >= len(plain.messages(start, end)) - 1
