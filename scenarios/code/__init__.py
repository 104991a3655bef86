"""Finding, loading and calling the user's code that a scenario names."""
