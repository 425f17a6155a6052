"""Compiles rendered files into an importable module."""
