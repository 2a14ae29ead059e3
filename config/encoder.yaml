/**:
  ros__parameters:
    # The grid for x, y and z, in the cloud's units. 0 keeps every byte.
    precision: 0.001
    # A shipped model, the path of a .safetensors file, or none.
    model: general
    # Where the network runs: auto, cpu or cuda.
    device: auto
    # Clouds that may wait for the codec before the oldest is dropped.
    queue_size: 5
