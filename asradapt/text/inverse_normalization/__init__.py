"""Inverse text normalization (ITN): spoken numbers and addresses to their written form."""
