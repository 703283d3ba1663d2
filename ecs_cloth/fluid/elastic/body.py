"""`Elastic`, and the body that it makes of a `Fluid`."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from ecs_cloth import Cloth
from ecs_cloth.ext import Material, StateOf, floats, register_newcomer, stored
from ecs_cloth.ext.checks import Bools, Floats, read_only
from ecs_cloth.soft import Elasticity, Solid, SolidState

from ..components import Emitter, Rain
from ..currents import Inflow
from ..filling import Outline
from ..fluid import Fluid
from .bonds import count_particles, solid_shape, ties_of
from .skin import skin_of


@dataclass
class Elastic(Elasticity):
    """Makes the `Fluid` on its entity a solid of that density, at rest as it then lies. `fluid.solid` is the body."""

    young: float  # Pa
    poisson: float
    _: KW_ONLY
    damping: float = 0.0  # s: a mode of ω rad/s has a damping ratio of `damping ω / 2`
    friction: float = 0.5
    thickness: float = 0.001  # m, of its surface in contact
    field_checks: ClassVar = Elasticity.field_checks

    def amend(self, components: dict[type, Any]) -> None:
        if (fluid := _first(components, Fluid)) is None:
            if (cloth := _first(components, Cloth)) is not None:
                raise ValueError(f"Elastic makes a solid of a Fluid, not of {cloth!r}; to fill that, use Fluid.inside")
            return
        for source in filter(None, (_first(components, kind) for kind in (Emitter, Rain, Inflow))):
            raise ValueError(f"an Elastic Fluid is a solid, into which its {type(source).__name__} cannot pour")
        if (cloth := _first(components, Cloth)) is None:
            components[ElasticBody] = ElasticBody.of(fluid)
        elif not isinstance(cloth, ElasticBody):
            raise ValueError(
                "an Elastic Fluid has a surface of its own, so put the Cloth on another entity, or on none"
            )


@dataclass(eq=False)
class BodyState(SolidState):
    fluid: Any = None  # that it was made of
    motion: Floats | None = stored(None, floats(2, None, 3), None)  # the positions and velocities, as last seen

    def bulk(self) -> Bools:
        return ~self.shape.exposed

    def mass_setting(self, material: Material) -> float:
        return float(self.fluid.density)

    def particle_masses(self, material: Material) -> Floats:
        return self.mass_setting(material) * self.shape.shares()

    def note_motion(self) -> None:
        self.motion = read_only(np.stack([self.owner.positions, self.owner.velocities]))

    def bring_skin(self) -> None:
        """If the particles have been written to, and the skin has not, it goes with them."""
        count = count_particles(self.shape)
        pairs = (
            () if self.motion is None else zip((self.owner.positions, self.owner.velocities), self.motion, strict=True)
        )
        for now, before in pairs:
            if (now[:count] != before[:count]).any() and (now[count:] == before[count:]).all():
                now[count:] += self.shape.derived(ties_of, self.fluid.spacing).matrix(count) @ (now - before)[:count]
        self.note_motion()


class ElasticBody(Solid):
    """The particles of a `Fluid` that is `Elastic`, and after them the nodes of the surface that they fill."""

    run_state = StateOf(BodyState)

    @classmethod
    def of(cls, fluid: Fluid) -> "ElasticBody":
        if not len(particles := np.array(fluid.positions)):
            raise ValueError("Elastic needs particles to join, and this Fluid has none")
        if fluid.run_state.is_grouped or fluid.run_state.shares().min() < 1:
            raise ValueError(
                "Elastic cannot join particles of two sizes; remove its Flip or Refine, and let them merge"
            )
        outline = None if fluid.run_state.outline is None else Outline._make(fluid.run_state.outline)
        body = cls(solid_shape(particles, skin_of(outline, particles, fluid.spacing), fluid.spacing))
        body.run_state.fluid = fluid
        body.run_state.note_motion()
        body.velocities[: len(particles)] = fluid.velocities
        body.run_state.bring_skin()
        return body

    def amend(self, components: dict[type, Any]) -> None:
        if _first(components, Fluid) is not self.run_state.fluid or _first(components, Elastic) is None:
            del components[ElasticBody]

    def needs_checking(self) -> bool:
        return True

    def check_values(self) -> None:
        super().check_values()
        self.run_state.bring_skin()

    def on_companions(self) -> None:
        self.run_state.fluid = self.run_state.companion(Fluid)

    def on_resume(self) -> None:
        super().on_resume()
        state = self.run_state
        if state.fluid is None or (state.motion is not None and state.motion.shape[1] != len(self.positions)):
            raise ValueError("it is not the body of a Fluid on its entity")


def _first(components: dict[type, Any], kind: type) -> Any:
    return next((component for component in components.values() if isinstance(component, kind)), None)


register_newcomer("elastic", Elastic)
register_newcomer("elastic_body", ElasticBody)
