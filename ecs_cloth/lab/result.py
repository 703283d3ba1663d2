"""What a test gives."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..checks import Floats
from ..world import World

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """The laboratory's number, its curve, and the specimen."""

    quantity: str  # what `value` is
    value: float
    unit: str
    x: Floats
    y: Floats
    labels: tuple[str, str]  # of x and y, with their units
    world: World  # at the greatest force; or at rest, or as the tear runs
    spread: float | None = None  # the standard deviation, where `value` is a mean over seeds
    view: tuple[float, float] | None = None  # the elevation and azimuth of its picture; None for the flat pattern

    def __repr__(self) -> str:
        spread = "" if self.spread is None else f" (standard deviation {self.spread:.2g})"
        return f"{self.quantity}: {self.value:.4g} {self.unit}{spread}"

    def plot(self) -> "Figure":
        """The curve, and the specimen beside it."""
        import matplotlib.pyplot as plt

        from .. import plot

        figure = plt.figure(figsize=(11, 4.6))
        figure.set_layout_engine("constrained", rect=(0, 0, 0.96, 1))  # 3D axes do not claim room for their labels
        curve = figure.add_subplot(1, 2, 1, xlabel=self.labels[0], ylabel=self.labels[1], title=repr(self))
        curve.plot(self.x, self.y, ".-" if len(self.x) < 20 else "-")
        curve.grid(alpha=0.25)
        picture: Any = figure.add_subplot(1, 2, 2, projection=None if self.view is None else "3d")
        if self.view is None:
            plot.pattern(self.world, ax=picture)
        else:
            color = "major_stress" if self.unit == "N" else "style"
            plot.scene(self.world, color=color, elevation=self.view[0], azimuth=self.view[1], ax=picture)
        return figure
