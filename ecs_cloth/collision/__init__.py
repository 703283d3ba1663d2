"""One set of colliders, and contact with them and between cloths."""
