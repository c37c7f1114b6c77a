"""Rescoring with a neural language model."""
