"""The nodes of the bird's-eye-view autoencoder:
one turns each cloud into a short vector, and the other turns that into an occupancy grid."""
