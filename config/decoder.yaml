/**:
  ros__parameters:
    # The path of a .safetensors file, only for frames that came without theirs.
    model: ""
    # Frames that may wait for their model to arrive.
    model_wait: 100
    # A frame of a larger cloud is refused.
    max_cloud_mib: 128
    # Where the model runs: auto, cpu or cuda.
    device: auto
    # Live frames that may wait for the codec before the oldest is dropped.
    queue_size: 5
    # What the waiting frames of a bag may take. With 0 they are treated as live.
    queue_mib: 512
    # Subscribe as best-effort, even to a reliable publisher.
    best_effort: false
