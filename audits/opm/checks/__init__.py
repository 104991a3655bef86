"""The signs in a study that an assumption fails: how they are measured, and the checks that they make."""
