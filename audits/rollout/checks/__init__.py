"""The signs that the rows without the model do not show what would have happened to those with it."""

FALSE_ALARMS = 0.01
"""How often a sound study fails a check."""
