"""Passage retrieval and query expansion."""
