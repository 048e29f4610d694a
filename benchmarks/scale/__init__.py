"""Filmroom at 10,000 and at 100,000 simulated runs."""
