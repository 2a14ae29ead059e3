/**:
  ros__parameters:
    # The path of a .safetensors file, only for frames that came without theirs.
    model: ""
    # Frames that may wait for their model to arrive.
    model_wait: 100
    # Where the network runs: auto, cpu or cuda.
    device: auto
    # Frames that may wait for the codec before the oldest is dropped.
    queue_size: 5
    # Subscribe as best-effort, even to a reliable publisher.
    best_effort: false
