"""Evaluation data sets, metrics and reports."""
