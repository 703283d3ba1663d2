"""Water's behaviours, one a file."""
