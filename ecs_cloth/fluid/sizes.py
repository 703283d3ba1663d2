"""What works only with particles of one size."""

from ecs_cloth import World
from ecs_cloth.ext import state_of

from .components import Absorbent, Wall
from .contacts import BOUNDARY_GAPS
from .currents import Flat
from .eddies import Eddies
from .erodible import Erodible
from .fluid import liquids
from .solutes import Solute
from .systems.pressure import scheme_of


def check_one_size(world: World, name: str) -> None:
    """For a world that has the component of this `name`."""
    kinds = [Absorbent, Erodible, Flat, Solute, *[Eddies] * (name == "Refine")]
    found = [(entity, kind.__name__) for kind in kinds for entity, _ in world.get_component(kind)]
    if name == "Refine":
        found += [(e, f'a Wall of "{w.method}"') for e, w in world.get_component(Wall) if w.method in BOUNDARY_GAPS]
        found += [(entity, "surface_tension") for entity, fluid in liquids(world) if fluid.surface_tension]
        found += [(entity, "Flip") for entity, fluid in liquids(world) if fluid.run_state.is_grouped]
        if (scheme := scheme_of(world).name) in ("hybrid", "local", "corrected"):
            raise ValueError(f'the {scheme} solver does not work with Refine; choose "projection" or "dfsph"')
    for entity, what in found:
        raise ValueError(f"{state_of(world).label(entity)}: {what} does not work with {name}; leave one of them out")
