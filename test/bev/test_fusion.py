import math

from serlic_ros.bev.fusion import Fused, Fuser


def test_a_scan_waits_for_each_sensors_nearest_reading():
    fuser = Fuser(["imu", "odometry"], tolerance=0.05)
    for stamp in (0.97, 0.99, 1.02):
        assert fuser.add_reading("imu", stamp, [stamp]) == []
    assert fuser.add_reading("odometry", 0.96, [-1, -1]) == []
    assert fuser.add_scan(1.0, [7], "scan") == []
    assert fuser.add_reading("odometry", 1.0, [math.nan, 0]) == []
    assert fuser.add_reading("odometry", 1.01, [2, 3]) == [Fused("scan", [7, 0.99, 2, 3], [])]
    assert fuser.add_scan(1.01, [8], "late") == [Fused("late", [8, 1.02, 2, 3], [])]


def test_a_stale_or_silent_sensor_is_named():
    fuser = Fuser(["imu", "heading"], tolerance=0.05)
    fuser.add_reading("imu", 0.0, [1])
    settled = [fused for number in range(12) for fused in fuser.add_scan(number / 10, [7], number)]
    assert settled == [Fused(0, [], ["heading"]), Fused(1, [], ["imu", "heading"])]
    assert [fused.tag for fused in fuser.flush()] == [*range(2, 12)]


def test_a_bag_that_starts_again():
    fuser = Fuser(["imu"], tolerance=0.05)
    fuser.add_reading("imu", 1.0, [1])
    fuser.add_scan(9.0, [7], "never reached")
    fuser.add_reading("imu", 1.0, [2])
    assert fuser.add_scan(1.0, [8], "again") == [Fused("again", [8, 2], [])]
