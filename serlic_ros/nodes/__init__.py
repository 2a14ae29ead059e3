"""The ROS 2 nodes: codec/ and latent/ hold a pair each, and common/ what they share.
Nothing outside this package imports ROS."""
