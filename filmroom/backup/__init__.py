"""Backups in one format for both databases, which is also the way to move between them."""
