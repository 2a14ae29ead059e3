/**:
  ros__parameters:
    # The path of your own .safetensors file, if the encoder uses one.
    model: ""
    # Frames that may wait for the codec before the oldest is dropped.
    queue_size: 5
