"""Simulate a world, audit its observable data, and compare the audit with the truth."""
