"""Recognizers and recognition sessions."""
