"""Downloading, converting and running ONNX models."""
