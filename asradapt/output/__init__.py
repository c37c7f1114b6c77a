"""Transcripts and their file formats."""
