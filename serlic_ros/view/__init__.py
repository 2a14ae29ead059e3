"""Pictures of clouds: a PNG of one frame, or a bag played in Rerun."""
