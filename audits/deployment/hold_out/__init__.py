"""A random share of people kept on usual care, and the comparison of their outcomes with those under the policy."""
