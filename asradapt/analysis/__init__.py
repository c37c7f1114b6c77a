"""Analysis of document collections."""
