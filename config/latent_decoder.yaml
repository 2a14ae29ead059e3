/**:
  ros__parameters:
    # The encoder's model: a shipped one, or the path of a file from `serlic bev train`.
    model: streets
