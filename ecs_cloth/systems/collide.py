"""Keeping cloth and rigid bodies out of colliders and out of each other."""

from typing import Any

import numpy as np

from .. import checks
from ..checks import Floats, Ints
from ..collision.batches import WarmStart
from ..collision.contact import Contact, terms_of
from ..collision.islands import clearance, find_islands, reaches
from ..collision.layout import Layout, identities
from ..collision.lifting import lift_out
from ..collision.proxies import keep_proxy, part_of
from ..collision.sampled import sampled_job
from ..collision.smooth import Smooth, push_out
from ..collision.watch import Watch
from ..components.bodies import SelfCollision
from ..components.colliders import PlaneCollider
from ..components.links import Link
from ..core.jobs import CompiledSystem, Job
from ..core.schedule import Priority
from ..kernels.memory import whole_lanes
from ..kernels.simd_types import WIDTH
from ..world import World, WorldState, state_of
from .integrate import Integrate


class Collide(CompiledSystem):
    """Resolve contact, with Coulomb friction, and total the force on each collider.

    Planes, and balls and bars that are large and slow, meet particles only. All else meets points, edges and triangles.
    """

    priority = Priority.COLLIDE
    checkpoint_id = "ecs_cloth.collide"
    # As the class has them here, a subclass's `__init__` need not call this one's.
    _earlier: tuple[tuple[Layout, WarmStart], ...] = ()  # the last frame's islands
    _contacts: tuple[Contact, ...] = ()  # and this one's
    _last: tuple[Contact, ...] = ()  # kept, since making one takes longer than a small frame
    _listed: tuple[Any, list[Job], Any] = (None, [], None)
    _sampled: tuple[Job, ...] = ()
    _smooth: tuple[tuple[list[Job], Ints, Floats], ...] = ()
    _watch: Watch | None = None
    _told: set[tuple[int, int]] | None = None

    def before_substeps(self, world: World) -> None:
        state = state_of(world)
        storage, colliders, self._contacts, self._sampled, self._smooth = state.storage, state.colliders, (), (), ()
        self._watch = None
        lonely = len(storage.cloths) < 2 and not state.entities.with_one(SelfCollision)
        if lonely and not colliders.solids:
            return
        state.check_cloths()
        colliders.catch_up()
        if lift_out(storage.cloths, colliders.solids, world.gravity):
            colliders.catch_up()
        if lonely and all(isinstance(solid.collider, PlaneCollider) for solid in colliders.solids):
            return
        storage.refresh()
        boxes, travel = reaches(storage, state.holds(), world.dt, world.gravity)
        known, made = {own[0].identities: own for own in self._earlier}, {own.layout: own for own in self._last}
        links = [link for _, link in world.get_component(Link)]
        self._told = self._told or set()
        self._watch = Watch(world.frame, world.dt, links, self._told)
        for island in find_islands(storage, colliders.solids, boxes, travel, world.dt, world.gravity):
            by_proxy = not any(solid.body for solid in island.solids)  # a body would feel the facets
            for solid in island.solids if by_proxy else ():
                keep_proxy(solid.collider, solid.end, state.derived(_finest, state))
            parts = [part_of(solid.collider, solid.end, by_proxy) for solid in island.solids]
            is_new = (same := known.get(identities(island.cloths, parts))) is None
            if same is None:
                same = (layout := Layout(island.cloths, parts)), layout.inherit(list(self._earlier))
            terms = terms_of(island, same[0], storage, colliders, links)
            if (contact := made.get(same[0])) is None or contact.terms != terms:
                contact = Contact(island, same[0], terms, storage, colliders, state.diverged)
            contact.begin(island, same[1], world.dt)
            self._watch.look(island, contact, is_new)
            self._contacts += (contact,)
        for solid in (solid for solid in colliders.solids if solid.skeleton is None):
            jobs = (sampled_job(colliders, solid, *pair) for pair in zip(storage.cloths, travel, strict=True))
            self._sampled += tuple(filter(None, jobs))

    def jobs(self, world: World) -> list[Job]:
        """Single particles are met twice where there are pairs too, so that the two agree at rest."""
        latest = (state := state_of(world)).derived(_smooth_jobs, state)
        if not self._smooth or self._smooth[-1] is not latest:  # a change within the frame has made new ones
            self._smooth += (latest,)
        smooth, flights = latest[0], state.derived(_orphaned_flights, state)
        if not (self._contacts or self._sampled or flights):
            return smooth
        paired, single = {e for contact in self._contacts for e in contact.find.entities}, [*smooth, *self._sampled]
        between = (job for job in single if job.entities[0] in paired)
        finding, resolving = [own.find for own in self._contacts], [own.resolve for own in self._contacts]
        jobs = [*flights, *(self._watch.jobs if self._watch else ()), *finding, *between, *resolving, *single]
        if (listed := [(job, id(job.arguments), job.max_dt) for job in jobs]) != self._listed[0]:
            self._listed = listed, jobs, [job.arguments for job in jobs]  # held, so that no id is used again
        return self._listed[1]  # the same list again spares the frame a new table

    def after_substeps(self, world: World) -> None:
        state = state_of(world)
        self._earlier = tuple((contact.layout, contact.finish()) for contact in self._contacts)
        smooth, self._last, self._contacts, self._sampled, self._smooth = self._smooth, self._contacts, (), (), ()
        for _, numbers, impulse in smooth if state.colliders.solids else ():
            state.colliders.impulse[:, numbers] += impulse[..., ::2].sum(axis=0)
            state.colliders.twist[:, numbers] += impulse[..., 1::2].sum(axis=0)
            impulse[:] = 0.0
        if self._watch is not None:
            watch, self._watch = self._watch, None
            watch.finish(state.colliders.solids, self._last)

    def get_state(self) -> Any:
        recipes = ((layout.recipe(), warm) for layout, warm in self._earlier)
        return {"islands": [{**recipe, **warm._asdict()} for recipe, warm in recipes if recipe is not None]}

    def set_state(self, state: Any) -> None:
        earlier, known = [], [layout for layout, _ in self._earlier]
        # A file may have "fabric" and "springs" in place of "islands": all that touched, of each kind, as one.
        for own in state["islands"] if "islands" in state else filter(None, (state["fabric"], state["springs"])):
            layout, keys = Layout.from_recipe(own["cloths"], own["colliders"], own["nodes"], known), own["keys"]
            vectors = (checks.array(name, own[name], (3, len(keys)), finite=False) for name in ("forces", "normals"))
            earlier.append((layout, WarmStart(checks.indices("keys", keys, 2**63 - 1), *vectors)))
        self._earlier = tuple(earlier)

    def __getstate__(self) -> dict[str, Any]:
        return {
            **vars(self),
            "_contacts": (),
            "_last": (),
            "_sampled": (),
            "_smooth": (),
            "_listed": Collide._listed,
            "_watch": None,
        }


def _finest(state: WorldState) -> float:
    return float(min(cloth.shape.spacing for cloth in state.storage.cloths))


def _orphaned_flights(state: WorldState) -> list[Job]:
    """A Python system that stands in for `Integrate` cannot move rigid bodies, so they would hang in the air."""
    systems = state.plan().integrate
    return (
        state.colliders.flights(state.gravity) if systems and not any(isinstance(s, Integrate) for s in systems) else []
    )


def _smooth_jobs(state: WorldState) -> tuple[list[Job], Ints, Floats]:
    """One for each cloth; the colliders' numbers; and the impulse (cloths, 3, 2 x colliders) that each has had."""
    colliders, cloths, jobs = state.colliders, state.storage.cloths, []
    numbers = colliders.smooth_numbers()
    impulses = np.zeros((len(cloths), 3, 2 * len(numbers)))
    for cloth, impulse in zip(cloths, impulses, strict=True) if len(numbers) else ():
        body, near = cloth.body(), np.zeros((len(numbers), whole_lanes(len(cloth.shape.points)) // WIDTH), bool)
        clearances = np.array([clearance(cloth, colliders.solids[k].collider) for k in numbers])
        smooth = Smooth(colliders.arrays, numbers, near, impulse, clearances, cloth.shape.spacing / 2 + body.radius)
        jobs.append(Job(push_out, (state.storage.p, body, smooth), (cloth.entity,), work=near.size))
    return jobs, numbers, impulses
