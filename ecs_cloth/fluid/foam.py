"""Foam, which is for the eye alone."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ecs_cloth import Priority, World
from ecs_cloth.ext import checks, register_newcomer

from .components import NeedsPlugin
from .fluid import Fluid, liquids
from .kernels.gradients import measure_flow
from .schemes.smooth import layer_weight
from .store import STORE, water_store
from .systems.base import WaterSystem, frame_of

TENSION = 0.0728  # N/m, of a fluid that has none set
DEEP = 3.0  # layers
EXPOSED = 0.05  # the mean exposure of a particle's neighbours, from which air can reach it


@dataclass(eq=False)
class Foam(NeedsPlugin):
    """Water at a free surface whitens while its Weber number is over `weber`, and clears once it is not.

    That number is `density v² spacing / surface tension`, with v its speed against its neighbours. On a `Fluid`'s
    entity it is for that fluid, and on one of its own for all the rest. The column "foam" is from 0 to 1.
    """

    weber: float = 30.0
    forms_in: float = 0.25  # s
    fades_in: float = 1.0
    field_checks: ClassVar = dict.fromkeys(("weber", "forms_in", "fades_in"), checks.positive)

    def on_detach(self) -> None:
        storage = self.run_state.storage
        if storage is not None and "foam" in storage.stores.get(STORE, ()):
            for fluid in storage.components(Fluid):
                is_ours = fluid.run_state.companion(Foam) is (self if self.run_state.companion(Fluid) else None)
                if is_ours and fluid.run_state.has_rows:
                    fluid.run_state.column("foam")[:] = 0.0


class Froth(WaterSystem):
    """Let `Foam` form and fade, once a frame."""

    priority = Priority.TEAR
    checkpoint_id = "ecs_cloth.fluid.froth"
    requires = (Foam,)

    def process(self, world: World, dt: float) -> None:
        """All is done as the substeps end, while the step's neighbours are still those of the store's rows."""

    def after_substeps(self, world: World) -> None:
        store, step = water_store(world), (now := frame_of(world)).step
        column, speeds = store.add_column("foam", np.float32), np.zeros(len(store))
        if now.weighed:
            excess, stir = np.empty((2, len(store)))
            step.lists.each(measure_flow, step.water, step.gravity, step.dt, excess, stir)
            is_bare = np.maximum(step.exposures, step.average(step.exposures)) > EXPOSED
            if weight := layer_weight(step):  # a gap that opens deep down has no air in it
                is_bare &= step.average(step.pressures) < DEEP * weight
            speeds[step.rows] = stir * is_bare
        everywhere = [foam for entity, foam in world.get_component(Foam) if not world.try_component(entity, Fluid)]
        for _, fluid in liquids(world):
            if (foam := fluid.run_state.companion(Foam) or next(iter(everywhere), None)) is not None:
                weber = (
                    fluid.density
                    * speeds[fluid.rows] ** 2
                    * fluid.run_state.spacing
                    / (fluid.surface_tension or TENSION)
                )
                change = np.where(weber > foam.weber, world.dt / foam.forms_in, -world.dt / foam.fades_in)
                column[fluid.rows] = np.clip(column[fluid.rows] + change, 0, 1)


register_newcomer("foam", Foam)
