"""Generate typed Python bindings from C, C++ and CUDA headers."""

__version__ = "0.1.0"
