"""The simulated world of an OPM: its people and their care, the studies that it gives, and the truth."""
