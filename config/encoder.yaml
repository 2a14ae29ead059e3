/**:
  ros__parameters:
    # The grid for x, y and z, in the cloud's units. 0 keeps every byte.
    # auto takes 0.001 for a cloud that it cannot harm, and 0 for any other.
    precision: auto
    # A shipped model, the path of a .safetensors file, or none.
    model: general
    # The fields to keep, such as x,y,z,intensity; the others are lost. All if it is "".
    fields: ""
    # Above 0, adds a topic for a link, which stays under this many megabits a second.
    max_mbps: 0.0
    # Where the model runs: auto, cpu or cuda.
    device: auto
    # Clouds that may wait for the codec before the oldest is dropped.
    queue_size: 5
    # Subscribe as best-effort, even to a reliable publisher.
    best_effort: false
