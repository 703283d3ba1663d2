"""Each case drawn against its exact answer."""

import matplotlib.pyplot as plt
import numpy as np

import ecs_cloth as ec

from .measured import j_tension, off_axis_modulus
from .statics import CATENARY, ELASTICA

plt.switch_backend("agg")


def _panels(count, **options):
    figure, axes = plt.subplots(1, count, figsize=(4.2 * count, 3.6), layout="constrained", squeeze=False, **options)
    return figure, axes[0]


def _against_exact(ax, groups, quantity):
    for (label, results), marker in zip(groups.items(), "os^Dv", strict=False):
        ax.loglog([r.exact for r in results], [r.measured for r in results], marker, mfc="none", label=label)
    ends = np.array([min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])])
    ax.loglog(ends, ends, "k-", lw=0.7, label="exact", zorder=0)
    ax.set(xlabel=f"exact {quantity}", ylabel=f"measured {quantity}")
    ax.legend(fontsize="small")


def statics(results):
    def named(*words):
        return [r for r in results if all(word in r.case for word in words)]

    figure, (strain, length, bend, sag) = _panels(4)
    groups = {
        "hung by pins": named("top strain,"),
        "over a bar or sphere": named("over a"),
        "on a rail": named("in's rail"),
    }
    _against_exact(strain, {**groups, "irregular mesh": named("against the explicit")}, "peak strain")
    _against_exact(
        length, {"grid": named("lengthening", "fps"), "irregular mesh": named("vertices")}, "lengthening (m)"
    )
    bend.semilogx(list(ELASTICA), list(ELASTICA.values()), "k.-", lw=0.7, label="elastica")
    sag.plot(list(CATENARY), list(CATENARY.values()), "k.-", lw=0.7, label="catenary")
    for ax, table, label, marker, chosen in (
        (bend, ELASTICA, "grid", "o", named("Gamma", "grid")),
        (bend, ELASTICA, "irregular mesh", "s", named("Gamma", "mesh")),
        (sag, CATENARY, "rope", "o", named("sag")),
    ):
        argument = {value: key for key, value in table.items()}
        ax.plot([argument[r.exact] for r in chosen], [r.measured for r in chosen], marker, mfc="none", label=label)
        ax.legend(fontsize="small")
    bend.set(xlabel="Gamma = density g L³ / bend", ylabel="cantilever's tip drop / L")
    sag.set(xlabel="length / span", ylabel="sag / span")
    return figure


def dynamics(swing, energies):
    figure, (strain, position, energy) = _panels(3)
    for ax, key, label in (
        (strain, "strain", "peak strain"),
        (position, "y", "mean distance in front of the pins (m)"),
    ):
        ax.plot(swing["time"], swing[key][0], label="ecs-cloth")
        ax.plot(swing["time"], swing[key][1], "k-", lw=0.7, label="independent integration")
        ax.set(xlabel="time (s); drag from 1.5 s", ylabel=label)
    for label, (time, total) in energies.items():
        energy.semilogx(time, total, label=label)
    energy.axhline(1, color="k", lw=0.7)
    energy.set(xlabel="time (s)", ylabel="energy / initial energy")
    for ax in (strain, position, energy):
        ax.legend(fontsize="small")
    return figure


def tearing(pulls, notched):
    figure, (pull, *sheets) = _panels(1 + len(notched))
    for n, (strain, force) in pulls.items():
        pull.plot(strain, force, label=f"{n} particles along")
    pull.plot([0, 0.1, 0.1], [0, 50, 0], "k--", lw=0.7, label="exact")
    pull.set(xlabel="strain of the whole strip", ylabel="force (N)")
    pull.legend(fontsize="small")
    for ax, world in zip(sheets, notched, strict=True):
        ec.plot.wireframe(world, ax=ax).set_title("notched on the left, and pulled", fontsize="medium")
        ax.set(xlim=(-0.1, 0.6), ylim=(-0.6, 0.1), adjustable="box")  # a flung crumb would shrink the sheet to a dot
    return figure


def rips(trousers, lattice, balloon, overfilled):
    figure = plt.figure(figsize=(12, 9), layout="constrained")
    pull = figure.add_subplot(221, xlabel="travel of each leg (m)", ylabel="force (N)", title="trouser tear")
    for name, (travel, force) in trousers.items():
        pull.plot(travel, force, lw=0.8, label=name)
    pull.axhline(2, color="k", ls="--", lw=0.7, label="toughness / 2")
    pull.legend(fontsize="small", ncols=2)
    ec.plot.wireframe(lattice, ax=figure.add_subplot(222)).set_title("a lattice that lies at 15°, notched on the left")
    ec.plot.scene(balloon, color="tear_time", ax=figure.add_subplot(223, projection="3d")).set_title(
        "a pricked balloon"
    )
    ec.plot.scene(overfilled, color="style", ax=figure.add_subplot(224, projection="3d")).set_title(
        "an overfilled sheet"
    )
    return figure


def scenes(worlds, **options):
    columns = min(len(worlds), 4)
    rows = -(-len(worlds) // columns)
    figure = plt.figure(figsize=(5 * columns, 4.2 * rows), layout="constrained")
    for place, world in enumerate(worlds, start=1):
        ec.plot.scene(world, ax=figure.add_subplot(rows, columns, place, projection="3d"), **options)
    return figure


def fit(world):
    figure = plt.figure(figsize=(12, 5.5), layout="constrained")
    ec.plot.scene(world, ax=figure.add_subplot(121, projection="3d"))
    ec.plot.pattern(world, color="major_strain", ax=figure.add_subplot(122))
    return figure


def measured(strips, moduli, cylinder):
    figure, (curve, turned, picture) = _panels(3)
    strains, degrees = np.linspace(0, 0.2), np.linspace(0, 90)
    curve.plot(strains, j_tension(strains), "k-", lw=0.7, label="the curve")
    for (kind, points), marker in zip(strips.items(), "os^", strict=True):
        curve.plot(*points, marker, mfc="none", label=kind)
    turned.plot(degrees, off_axis_modulus(np.radians(degrees)), "k-", lw=0.7, label="exact")
    turned.plot(list(moduli), list(moduli.values()), "o", mfc="none", label="woven mesh")
    curve.set(xlabel="strain", ylabel="tension (N/m)")
    turned.set(xlabel="angle to the warp (degrees)", ylabel="modulus (N/m)")
    for ax in (curve, turned):
        ax.legend(fontsize="small")
    picture.remove()
    ec.plot.scene(cylinder, color="major_stress", ax=figure.add_subplot(1, 3, 3, projection="3d"))
    return figure
