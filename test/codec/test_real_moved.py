"""The size targets for real scans that have been moved, merged or registered by SLAM."""

from statistics import geometric_mean

from moved import measure, size_of

from serlic_ros import read

# Bits a point in format version 1.
SLAM_FILES = {
    "ouster_slam_keyframe": 19.5,
    "e1r_world_frame_100": 24.7,
    "e1r_world_frame_101": 27.4,
    "unitree_map": 39.9,
}


def test_moved_and_merged_scans_cost_little_more_than_in_the_sensors_frame(real_data):
    bags = [bag for bag in sorted(real_data.glob("robots/test/*.mcap")) if "kinect" not in bag.name]
    ratios = measure(bags, "none")
    assert len(bags) == 14
    assert len(ratios) == 5
    for name, row in ratios.items():
        assert geometric_mean(row.values()) <= 1.15, name


def test_slam_output_takes_a_sixth_less_than_without_a_pose(real_data):
    shares = []
    for name, before in SLAM_FILES.items():
        cloud = next(read(real_data / f"processed/{name}.pcd"))
        shares.append(8 * size_of(cloud, "general") / (cloud.height * cloud.width) / before)
    assert geometric_mean(shares) <= 0.85
