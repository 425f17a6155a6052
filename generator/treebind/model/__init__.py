"""The C++ model: what the headers declare, with qualified names and structured types."""
