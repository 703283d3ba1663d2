"""The cases at full size. Each section yields a title and the results that it sums up, and then draws them."""

from itertools import product
from pathlib import Path

import ecs_cloth as ec

from . import (
    air,
    contact,
    currents,
    dressing,
    dynamics,
    figures,
    garments,
    grasping,
    laboratory,
    layers,
    measured,
    mixing,
    plugins,
    ponds,
    ranks,
    rips,
    shortcuts,
    sizes,
    soft,
    statics,
    tearing,
    terrain,
    water,
)
from .common import irregular_cloth

IMAGES = Path(__file__).parents[1] / "docs" / "images"
OUT = Path(__file__).parents[1] / "out"  # for pictures of other people's meshes, which stay out of the repository
KINDS = (False, True)  # a grid, and a mesh


def each(title, results):
    return [(title, [result]) for result in results]


def by_quantity(title, runs):
    return [(title, list(results)) for results in zip(*runs, strict=True)]


def save(figure, folder, name):
    folder.mkdir(exist_ok=True)
    figure.savefig(folder / f"validation-{name}.png", dpi=90)


def statics_section():
    strips = product((16, 64, 128), (30, 60, 240), (100, 1000, 10_000))
    cotton = ec.Fabric.preset("cotton")
    rows = [
        *by_quantity("Hanging strip", [statics.hanging_strip(*case) for case in strips]),
        *by_quantity("Over a frictionless bar", [statics.over_a_bar(radius) for radius in (0.05, 0.15)]),
        *each("Over a frictionless sphere", statics.over_a_bar(0.15, "sphere")),
        *each("Plug-in constraint", statics.on_a_rail()),
        *each("Irregular strip", statics.irregular_strip(ec.Fabric(0.2, 100), "100 N/m")),
        *each("Irregular strip", statics.irregular_strip(cotton, "cotton, tolerance 5e-5", tolerance=5e-5)),
        *each("Irregular strip", statics.irregular_against_explicit()),
        *(("Cantilever", [statics.cantilever(gamma, mesh)[0] for gamma in (1, 8, 100)]) for mesh in KINDS),
        *by_quantity("Catenary", map(statics.catenary, statics.CATENARY)),
    ]
    yield from rows
    save(figures.statics([result for _, results in rows for result in results]), IMAGES, "statics")


def dynamics_section():
    swing, energies = {}, {}
    yield from each("Swing by two corners", dynamics.swing(traces=swing))
    yield from by_quantity("Free fall", [dynamics.free_fall(*case) for case in product((0, 0.1, 10), (0, 1000), KINDS)])
    yield from each("At rest", dynamics.weightless(dynamics.sleeve(), "a sleeve"))
    yield from by_quantity("Thrown", map(dynamics.thrown, KINDS))
    yield from by_quantity("Energy", [dynamics.energy(*case, traces=energies) for case in product(KINDS, (0, 0.1))])
    yield from each("Flag", air.flag_drag())
    yield from each("Inflated sphere", air.inflated_sphere())
    yield from each("Rubber balloon, a plug-in", plugins.balloon_peak())
    save(figures.dynamics(swing, energies), IMAGES, "dynamics")


def tearing_section():
    pulls, notched = {}, []
    yield from by_quantity("Pulled strip", [tearing.pulled_strip(n, traces=pulls) for n in (16, 32, 64)])
    yield from by_quantity("Notched sheet", [tearing.notched_sheet(40, mesh, notched) for mesh in KINDS])
    save(figures.tearing(pulls, notched), IMAGES, "tearing")


def rips_section():
    cases, trousers, worlds = product(KINDS, (0.05, 1), (30, 240)), {}, []
    yield from by_quantity("Notched strip", [rips.notched_strip(*case) for case in cases])
    yield from each("Notched strip, 20 meshes", rips.many_notched_strips(20))
    yield from by_quantity("Ball through a sheet", map(rips.ball_through, KINDS))
    yield from by_quantity("Clamped strip", [rips.clamped_strip(*case) for case in product(KINDS, (12, 24, 48))])
    yield from by_quantity("Trouser", [rips.trouser(*case, traces=trousers) for case in product(KINDS, (16, 24, 32))])
    lies = [*product(("right", "equilateral"), range(0, 60, 5)), *product(["irregular"], range(4))]
    yield (
        "Direction",
        [result for lie in lies for result in rips.direction(*lie, worlds=worlds if lie == lies[3] else None)],
    )
    yield from by_quantity("Balloon", [rips.balloon(mesh, worlds=worlds if mesh else None) for mesh in KINDS])
    yield from by_quantity(
        "Overfilled sheet", [rips.overfilled(mesh, worlds=None if mesh else worlds) for mesh in KINDS]
    )
    save(figures.rips(trousers, *worlds), IMAGES, "rips")


def measured_section():
    strips, moduli, worlds = {}, {}, []
    for kind in measured.KINDS:
        yield "J-shaped curve", measured.j_strip(kind, traces=strips)
    yield "Straight curve", [result for kind in measured.KINDS for result in measured.straight_curve(kind)]
    yield "Off-axis pull", [result for own in (0, 22.5, 45, 90) for result in measured.off_axis(own, traces=moduli)]
    for hang in measured.HANGS:
        yield "Woven mesh", measured.hangs_as_the_grid(hang)
    runs = [measured.strip_stresses(*case) for case in product(measured.KINDS, (measured.WARP, measured.J_CURVE))]
    yield "Hanging strip", [result for run in runs for result in run[:3]]
    yield "Hanging strip", [result for run in runs for result in run[3:]]
    cases = "isotropic", "isotropic, with a curve", "woven", "woven, with a curve"
    yield from by_quantity("Inflated cylinder", [measured.inflated_cylinder(case, worlds=worlds) for case in cases])
    save(figures.measured(strips, moduli, worlds[2]), IMAGES, "measured")


def laboratory_section():
    for check, title in ((laboratory.strength, "Strength"), (laboratory.tear, "Trouser tear")):
        for name in laboratory.SPECIFIED:
            yield title, [result for direction in laboratory.DIRECTIONS for result in check(name, direction)]
    yield from each("Fit", laboratory.recovered())


def drape_section():
    found = laboratory.drape("silk", (0.012, 0.006, 0.00424, 0.003), seeds=3)
    yield "Twice the triangles, twice", laboratory.drape_moves(found, (0.006, 0.00424, 0.003))
    yield "Half the spacing, twice", laboratory.drape_moves(found, (0.012, 0.006, 0.003), known_defect=True)
    save(found[0.006].plot(), IMAGES, "drape")


def contact_section():
    yield from by_quantity("Incline", map(contact.incline, contact.GROUNDS))
    yield from each("Capstan", contact.capstan())
    yield from by_quantity("Projectiles", map(contact.projectile, contact.PROJECTILES))
    yield from each("Coarse cloth", contact.thin_bar())
    yield from each("Pinched", contact.pinched())
    yield from each("Dragged", contact.dragged())
    yield from each("Wrapped", contact.wrapped())
    yield from each("Hammock", contact.hammock())
    yield from by_quantity("Collision", map(contact.collision, contact.MISSILES))
    yield from by_quantity("Stack", map(contact.stack, (1, 10, 100)))


def shortcuts_section():
    amounts = (0.002, 0.01, 0.05)
    runs = [run for case in product(shortcuts.MOTIONS, KINDS) for run in shortcuts.softened(*case, amounts)]
    yield from by_quantity("Softened", runs)
    cases = list(product(KINDS, amounts))
    yield from by_quantity("Sudden load", [shortcuts.sudden_load(*case) for case in cases])
    yield from by_quantity("Free fall", [dynamics.free_fall(0.1, 0, mesh, extra_strain=x) for mesh, x in cases])
    yield from by_quantity("Thrown", [dynamics.thrown(mesh, extra_strain=x) for mesh, x in cases])
    yield from by_quantity("Pulled strip", [tearing.pulled_strip(32, extra_strain=x) for x in amounts])
    shots = product(contact.PROJECTILES, amounts)
    yield from by_quantity("Projectiles", [contact.projectile(kind, extra_strain=x) for kind, x in shots])
    meshes = {"an irregular sheet": lambda: irregular_cloth(40, 40, 1, 1), "a sleeve": lambda: dynamics.sleeve(40)}
    yield from by_quantity("Slivers", [shortcuts.slivers(make, name) for name, make in meshes.items()])


def layers_section():
    worlds = []
    yield from each("Pile", layers.pile(worlds=worlds))
    yield from each("Crumple", layers.crumple(drag=2))
    yield from each("Crumple with no drag", layers.crumple(worlds=worlds)[:1])  # it does not rest: see the page
    yield from each("Tangled sleeve", layers.tangled())
    save(figures.scenes(worlds, color="style"), IMAGES, "layers")


def garments_section():
    worlds, light = [], [name for name in garments.SCALES if name != garments.DRESS]
    yield from each("At rest", dynamics.weightless(garments.load("diffcloth_tshirt.obj"), "diffcloth_tshirt.obj"))
    yield from by_quantity("Hung", [garments.hung_garment(name, worlds) for name in light])
    yield from each("Slivers", shortcuts.slivers(lambda: garments.load("diffcloth_tshirt.obj"), "diffcloth_tshirt.obj"))
    yield from each("Draped", layers.shirt_on_spot(worlds=worlds))
    save(figures.scenes(worlds), OUT, "garments")


def dress_section():
    worlds = []
    yield from each("Hung", garments.hung_garment(garments.DRESS, worlds))
    yield from each("Slivers", shortcuts.reweighed(worlds[0], garments.DRESS))
    save(figures.scenes(worlds), OUT, "dress")


def dressing_section():
    worlds = []
    yield from each("Sewn shirt", dressing.shirt(worlds))
    yield from by_quantity("Dress, meshed afresh", map(dressing.fresh_dress, (0.04, 0.025, 0.015)))
    save(figures.fit(worlds[0]), OUT, "shirt")


def walker_section():
    worlds = []
    yield from each("Walker", dressing.skin() + dressing.walker(worlds))
    save(figures.scenes(worlds, color="style"), OUT, "walker")


def grasping_section():
    cases = product((1, 3, 10), (0.3, 0.8), (1, 2), (None, "cotton"))
    yield from by_quantity("Driven fingers", [grasping.coulomb(*case) for case in cases])
    yield from by_quantity("Pinched fold", map(grasping.pinched_fold, (0, 0.0001, 0.00025, 0.0005, 0.00075, 0.001)))
    depths = product((0.001, 0.005, 0.02), KINDS)
    yield from by_quantity("Starts inside", [grasping.starts_inside(*case) for case in depths])
    shapes = product(("capsule", "sphere"), (0.005, 0.03, 0.07, 0.2))
    yield from by_quantity("Edges and faces", [grasping.edges_on(*case) for case in shapes])


def water_section():
    yield from each("Still water", water.still_water())
    yield from each("Dam break", water.dam_break() + water.divergence())
    yield "Channel", water.poiseuille()
    yield from each("Neighbours", water.compressed_lists())
    yield from each("Tarpaulin", water.held_water() + water.jet() + water.torn_tarpaulin())
    yield from each("Partition", water.partition())
    yield from each("Deep sheet", water.deep_sheet())
    yield from each("Floating", water.floating_ball())


def currents_section():
    yield "Taylor-Green", currents.taylor_green()
    for method in ("projection", "corrected"):
        yield "Taylor-Green", currents.taylor_green(50, 1, method, 0.05)
    yield "Taylor-Green", currents.open_vortices()
    yield from each("Cavity", currents.cavity() + currents.cavity(method="corrected"))
    yield from each("Deep column", currents.deep_column() + currents.deep_column("projection"))
    yield from each("Sealed box", currents.sealed_box() + currents.sealed_box("projection"))
    yield "Iterations", currents.local_iterations()
    yield from each("Drowned", currents.buoyancy() + currents.rising_ball() + currents.sinking_ball())
    yield from each("Bag", currents.bag() + currents.bag(0.93, 1500))
    yield from each("Drop", currents.tension())
    yield from each("Panel", currents.panel())


def square_section():
    yield from each("Square", currents.square_cylinder())


def liquids_section():
    yield from each("Slab", mixing.slab())
    yield from each("Ball", mixing.ball_normals())
    yield "Foam", mixing.foam()
    yield from each("Diffusion", mixing.step_profile())
    yield from each("Dyeing", mixing.dyeing() + mixing.behind_a_sheet())
    yield "Darcy", mixing.darcy()
    yield from each("Fingering", mixing.fingering())
    yield from each("Eddies", mixing.rigid_rotation() + mixing.towed_box())
    yield from each("Still pond", ponds.still_pond())
    yield "Ritter", ponds.ritter()
    yield from each("Afloat", ponds.floating() + ponds.floating("ball") + ponds.towed_sheet())
    yield from each("Pier", ponds.shedding())


def scale_section():
    yield from each("Flip", sizes.flip_still() + sizes.flip_dam() + sizes.flip_tarpaulin())
    yield from each("Refine", sizes.blending() + sizes.refined_tarpaulin() + sizes.slit())
    for count in (2, 3, 4):
        yield "Ranks", ranks.match(count, "cloth", "ball", "dfsph", "sealed", "channel", "sources")
    yield from each("Ranks", ranks.dam_break())


def soft_section():
    for kind in soft.KINDS:
        yield "Rotation", soft.rotation(kind)
        yield from each("Cantilever", soft.cantilever(kind))
        yield "Hanging bar", soft.hanging_bar(kind)
        yield from each("Cushion", soft.cushion(kind))
        yield "Floating", soft.floating_jelly(kind, seconds=5)
        yield "Crushed", soft.crushed(kind)
    yield "Inverted", soft.inverted()
    yield from each("Collision", soft.collision())
    yield from each("Turek and Hron's beam", soft.turek_hron())
    yield from each("Antoci's gate", soft.antoci_gate())


def terrain_section():
    yield "Mesh wall", terrain.half_space()
    yield "Mesh wall", terrain.corners()
    yield from each("Still water in a mesh", terrain.still_in_a_mesh())
    yield "Dam break", [result for method in terrain.METHODS for result in terrain.leaks(method)]
    yield from each("Radial forces", terrain.radial_forces())
    yield from each("Gully", terrain.erosion())
    yield from each("Muddy water", terrain.settling())


def spot_section():
    yield from each("Dam break over Spot", terrain.dam_over_spot())


# The slowest first, so that the others run beside it.
SECTIONS = {
    "drape": drape_section,
    "laboratory": laboratory_section,
    "dress": dress_section,
    "walker": walker_section,
    "layers": layers_section,
    "water": water_section,
    "currents": currents_section,
    "square": square_section,
    "soft": soft_section,
    "liquids": liquids_section,
    "scale": scale_section,
    "terrain": terrain_section,
    "rips": rips_section,
    "spot": spot_section,
    "statics": statics_section,
    "dynamics": dynamics_section,
    "garments": garments_section,
    "dressing": dressing_section,
    "grasping": grasping_section,
    "shortcuts": shortcuts_section,
    "measured": measured_section,
    "contact": contact_section,
    "tearing": tearing_section,
}
NEED_MESHES = {"dress", "dressing", "garments", "spot", "walker"}
