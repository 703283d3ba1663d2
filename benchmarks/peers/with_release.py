"""The first release of ecs-cloth, which its own environment has."""

from with_ours import build

__all__ = ["build"]
