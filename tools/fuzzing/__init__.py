"""What `make fuzz` runs. The tests run a seeded sample of the same, without atheris."""
