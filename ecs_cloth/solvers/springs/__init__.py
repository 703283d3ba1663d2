"""`Springs`: sweeps, once a frame."""
