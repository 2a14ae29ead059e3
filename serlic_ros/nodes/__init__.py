"""The ROS 2 nodes: codec/ and latent/ hold a pair each, link/ the remote view, and common/ what
all share. Nothing outside this package imports ROS."""
