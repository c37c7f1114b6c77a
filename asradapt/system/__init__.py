"""Files, caches, processes and signals."""
