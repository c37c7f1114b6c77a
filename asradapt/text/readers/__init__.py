"""Readers for document file formats."""
