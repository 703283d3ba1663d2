"""How `Collide` works out who may touch whom, and keeps them apart."""
