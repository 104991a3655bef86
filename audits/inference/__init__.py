"""Values for each unit, and the design that they came from, into intervals, bands, tests, splits and certificates."""
