"""From a study and a policy to a value for each person, and the figures that follow from those values."""
