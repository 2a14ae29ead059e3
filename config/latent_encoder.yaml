/**:
  ros__parameters:
    # A shipped model, or the path of a file from `serlic bev train`.
    model: streets
    # Added to every height. The shipped model expects the ground at about -1.8.
    z_offset: 0.0
    # The intensity of full reflectivity. 0 takes 1, 255 or 65535, whichever holds the cloud's.
    max_intensity: 0.0
    # Compare each scan with the one before, for the motion channel.
    motion: true
    # Topics to fuse with the latent: sensor_msgs/Imu, nav_msgs/Odometry and
    # geometry_msgs/QuaternionStamped. Empty means none.
    imu: ""
    odometry: ""
    heading: ""
    # Seconds that a reading's stamp may be from the scan's.
    tolerance: 0.05
