"""`Fabric`: explicit cycles, short enough to follow its stress waves."""
