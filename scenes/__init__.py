"""Example scenes. Run one from the repository's root: `python -m scenes.sphere`."""
