"""The coordinates, as points on the beams of lasers.
A Kalman filter follows each beam, and an adaptive filter predicts the range."""
