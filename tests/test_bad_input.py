"""Bad input gets an error that names the cause, and leaves the world as it was."""

import tracemalloc

import numpy as np
import pytest

import ecs_cloth as ec

from .helpers import sheet, system

NAN = float("nan")
TRIANGLE = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
FIELDS = [
    (ec.World, ["dt", "tolerance", "substeps", "threads"]),
    (ec.Springs, ["stiffness", "iterations", "damping", "mass"]),
    (ec.Fabric, ["density", "stretch", "shear", "bend", "damping", "thickness", "friction"]),
    (ec.Tearing, ["threshold", "particles"]),
    (ec.Style, ["line_alpha", "color"]),
    (ec.PlaneCollider, ["friction", "point", "normal"]),
    (lambda rate=1: ec.Drag(rate), ["rate"]),
    (lambda strength=1: ec.Curvature(strength), ["strength"]),
    (lambda radius=1, center=(0, 0, 0): ec.SphereCollider(center, radius), ["radius", "center"]),
]


@pytest.mark.parametrize(("make", "field"), [(make, field) for make, fields in FIELDS for field in fields])
@pytest.mark.parametrize("value", [NAN, -1, "many"])
def test_a_bad_value_is_refused_by_name_when_given_and_when_set(make, field, value):
    with pytest.raises((ValueError, TypeError), match=field):
        make(**{field: value})
    made = make()
    before = repr(getattr(made, field))
    with pytest.raises((ValueError, TypeError), match=field):
        setattr(made, field, value)
    assert repr(getattr(made, field)) == before


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (lambda: ec.Cloth.grid(1, 5), "columns"),
        (lambda: ec.Cloth.grid(5, 2.5), "rows"),
        (lambda: ec.Cloth.grid(5, 5, size=(1, 0)), "size"),
        (lambda: ec.Cloth.grid(5, 5, origin=(0, NAN, 0)), "origin"),
        (lambda: ec.Cloth.grid(5, 5, v=(2, 0, 0)), "parallel"),
        (lambda: ec.Cloth.grid(5, 4, keep=np.ones((5, 4), bool)), "keep"),
        (lambda: ec.Cloth.grid(2, 2, keep=np.eye(2)), "keep"),
        (lambda: ec.Cloth.from_mesh([], []), "vertices is empty"),
        (lambda: ec.Cloth.from_mesh(TRIANGLE, []), "faces is empty"),
        (lambda: ec.Cloth.from_mesh(TRIANGLE, [(0, 1, 3)]), "faces: index 3"),
        (lambda: ec.Cloth.from_mesh(TRIANGLE, [(0, 1, 2)], uv=[(0, 0)]), "uv"),
        (lambda: ec.Cloth.from_edges(TRIANGLE, [(0, -1)]), "edges: index -1"),
        (lambda: ec.Cloth.from_edges(TRIANGLE, [(1, 1)]), "to itself"),
        (lambda: ec.Cloth.from_file("a.obj", up="w"), "up"),
        (lambda: ec.Cloth(), "Cloth.grid"),
        (lambda: ec.Pins("tpo"), "did you mean 'top'"),
        (lambda: ec.Pins(0.5), "selector"),
        (lambda: ec.PlaneCollider(normal=(0, 0, 0)), "normal"),
        (lambda: ec.Blade((0, 0, 0), (0, 0, 0)), "must differ"),
        (lambda: ec.Fabric.preset("coton"), "did you mean 'cotton'"),
        (lambda: ec.Tearing(on_tear=3), "on_tear"),
        (lambda: ec.Tearing().scan(), "add it to an entity"),
        (lambda: ec.component("cloth")(type("Mine", (), {})), "'cloth' is taken"),
        (lambda: ec.component(type("Mine", (), {})), "needs a name"),
    ],
)
def test_a_bad_argument_is_refused(action, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        action()


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (lambda w, c: w.create_entity(sheet(), ec.Springs), r"Springs\(...\), not the class"),
        (lambda w, c: w.add_system(ec.Tear), r"Tear\(\), not the class"),
        (lambda w, c: w.add_system(ec.System()), "must define process"),
        (lambda w, c: w.create_entity(ec.Drag(1), ec.Drag(2)), "two of Drag"),
        (lambda w, c: w.add_component(1, ec.Fabric()), "one Material"),
        (lambda w, c: w.create_entity(c), "already belongs"),
        (lambda w, c: w.create_entity(ec.Name("sheet")), "'sheet' is taken"),
        (lambda w, c: w.create_entity(sheet(), ec.Pins([30])), "index 30"),
        (lambda w, c: w.add_component(1, ec.Pins(((9, 9, 9), (10, 10, 10)))), "matches no particle"),
        (lambda w, c: w.add_component(1, ec.Pins(np.zeros(30, bool))), "matches no particle"),
        (lambda w, c: w.add_component(1, ec.Tearing([0.1, 0.2, 0.3])), "threshold has 3 values"),
        (lambda w, c: w.create_entity(ec.Cloth.from_edges(TRIANGLE, [(0, 1)]), ec.Fabric(density=1)), "both density"),
        (lambda w, c: setattr(w.component_for_entity(1, ec.Tearing), "particles", [99]), "particles: index 99"),
        (lambda w, c: setattr(w.component_for_entity(1, ec.Tearing), "treshold", 1), "did you mean 'threshold'"),
        (lambda w, c: w.component_for_entity(1, ec.Tearing).break_edge(0, 30), "index 30"),
        (lambda w, c: c.break_edges([0, 49]), "edge_ids: index 49"),
        (lambda w, c: c.place(c.positions + 1, velocities=NAN), "velocities"),
        (lambda w, c: setattr(c, "masses", -1), "masses"),
        (lambda w, c: c.cut((0, 0, 0), (0, 1, 0)), "across the cloth"),
        (lambda w, c: w.peak_strain(1, particles=[-1]), "particles: index -1"),
        (lambda w, c: w.delete_entity(7), "no entity 7"),
        (lambda w, c: w.history("shete"), "no entity is named 'shete'"),
        (lambda w, c: w.record("peak_strain", 1), "built-in"),
        (lambda w, c: w.run(), "frames or seconds"),
        (lambda w, c: w.run(seconds=-1), "seconds"),
        (lambda w, c: w.add_store("drops", {"good": float, "bad": object}), "'bad'"),
    ],
)
def test_a_refused_change_leaves_the_world_as_it_was(action, cause):
    def state():
        return (
            world.get_component(object),
            world.systems,
            dict(world.stores),
            cloth.positions.tolist(),
            cloth.edges.tolist(),
        )

    world, cloth = ec.World(), sheet()
    world.create_entity(ec.Name("sheet"), cloth, ec.Springs(), ec.Pins("top"), ec.Tearing())
    before = state()
    with pytest.raises((ValueError, TypeError, KeyError, AttributeError), match=cause):
        action(world, cloth)
    assert state() == before
    world.step()
    assert world.create_entity() == 2


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (ec.Cloth, "masses", 0),
        (ec.Cloth, "rest_lengths", -1),
        (ec.Cloth, "stiffness_scale", NAN),
        (ec.Pins, "targets", NAN),
        (ec.Tearing, "threshold", NAN),
        (ec.SphereCollider, "center", NAN),
    ],
)
def test_a_bad_value_written_in_place_stops_the_frame_before_it_starts(material, kind, name, value):
    world, cloth = ec.World(), sheet()
    components = (ec.Pins("top"), ec.Tearing(np.ones(49)), ec.SphereCollider((0, 9, 0), 1))
    world.create_entity(ec.Name("sheet"), cloth, material(), *components)
    getattr(world.component_for_entity(1, kind), name)[2] = value
    with pytest.raises(ValueError, match=f"sheet: {name}"):
        world.step()
    np.testing.assert_array_equal(cloth.positions, sheet().positions)


def test_a_rope_with_no_material_asks_for_one():
    world = ec.World()
    world.create_entity(ec.Cloth.from_edges(TRIANGLE, [(0, 1)]))
    with pytest.raises(ValueError, match="needs a material"):
        world.step()


@pytest.mark.parametrize("longest", [0, NAN, 1e-12])
def test_a_max_dt_that_cannot_be_met_names_its_system(longest):
    world, probe = ec.World(), system(700, lambda *_: None)
    probe.max_dt = lambda _: longest
    world.add_system(probe)
    with pytest.raises(ValueError, match="Probe.max_dt"):
        world.step()


def test_a_cloth_over_the_limit_is_refused_before_memory_is_taken():
    huge = np.broadcast_to(0.0, (5_000_000, 3))
    tracemalloc.start()
    for make in (
        lambda: ec.Cloth.grid(10**5, 10**5),
        lambda: ec.Cloth.from_mesh(huge, [(0, 1, 2)]),
        lambda: ec.Cloth.from_edges(huge, [(0, 1)]),
    ):
        with pytest.raises(ValueError, match="limit of 4,194,304"):
            make()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000
