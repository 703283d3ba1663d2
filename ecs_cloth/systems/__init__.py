"""The built-in systems, one behaviour a file."""
