"""Simulated agents and reviewers at work on a real installation, with faults or with several processes."""
