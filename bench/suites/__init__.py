"""One benchmark suite a module."""
