"""Importing large files."""
