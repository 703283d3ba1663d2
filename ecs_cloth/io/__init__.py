"""Scene files, checkpoints, run folders and export."""
