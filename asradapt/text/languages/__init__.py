"""Language-specific rules for text normalization."""
