# A sensor_msgs/PointCloud2, compressed by serlic_ros.

# The cloud's header, repeated here for tools that sort or synchronise by stamp.
std_msgs/Header header

# Counts the clouds that the encoder was given, from 1, so that a gap shows a lost one. 0 if unknown.
uint64 sequence

# One self-contained frame, which serlic_ros.decode turns back into the cloud.
uint8[] data

# Usually empty. If the frames need a model of the user's own, some messages carry its
# .safetensors file here, for serlic_ros.codec.accept_model.
uint8[] model
