"""The experiments of the papers, run again on their public data."""
