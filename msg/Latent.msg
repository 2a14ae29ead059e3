# A scan as a short vector, from the bird's-eye-view autoencoder.

# The cloud's header.
std_msgs/Header header

# The first four bytes of the SHA-256 of the model's file. Only that model can read the latent.
uint32 model

# The latent. On the fused topic, the readings of the IMU, the odometry and the heading follow it.
float32[] values
