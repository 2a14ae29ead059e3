"""The reflectance, with probabilities from a Mamba network,
which sees the geometry and the values nearby."""
