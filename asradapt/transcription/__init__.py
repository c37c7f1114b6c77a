"""Batch transcription."""
