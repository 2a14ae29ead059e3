"""Weight files that serlic_ros finds by name. For non-commercial use only."""
