"""The contract between a material and its solver, and each built-in material's solver beside its kernels."""
