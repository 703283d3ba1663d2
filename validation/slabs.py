"""Run under `mpiexec` by `ranks.py`: each named world on all ranks, and then on the first alone."""

import json
import sys
from pathlib import Path

import numpy as np
from mpi4py import MPI

import ecs_cloth as ec
from ecs_cloth import fluid
from ecs_cloth.fluid.messages import Messages
from ecs_cloth.fluid.slabs import Slabs

from .water import tank, wet_world

STEPS = 20


def block(side=0.2, **settings):
    return fluid.Fluid.block((0, 0, 0), (0.4, side, side), 0.02, carve=True, **settings)


def sheet():
    """It is off the lattice, where rounding would choose between faces that are equally near."""
    return ec.Cloth.grid(9, 5, (0.3, 0.2), origin=(0.0513, 0.1037, 0.2007), v=(0, 1, 0)), ec.Pins("left")


def ball(height):
    return ec.SphereCollider((0.2, 0.1, height), 0.06), ec.RigidBody(0.5)


def channel():
    ends = fluid.Inflow((0, 0, 0), (0, 0.2, 0.2), (0.3, 0, 0)), fluid.Outflow((0.4, 0, 0), (1, 0, 0))
    return block(velocities=(0.3, 0, 0)), tank(1, 0.2, 0.2), *ends, ec.SphereCollider((0.2, 0.09, 0.1), 0.04)


def sources():
    jet, hole = fluid.Emitter((0.1, 0.1, 0.1), (1, 0, -1), 0.04, 1), fluid.Drain((0.16, 0, 0), (0.4, 0.2, 0.02))
    oil = fluid.Fluid.block((0, 0, 0), (0.2, 0.2, 0.06), 0.02, density=800)
    return (fluid.Fluid(0.02), fluid.Solute(1e-4, 1), fluid.Foam()), tank(0.4, 0.2, 0.4), jet, hole, oil


WORLDS = {
    "cloth": lambda: (block(0.4), tank(1, 0.4, 0.8), sheet()),
    "ball": lambda: (block(surface_tension=0.07), tank(1, 0.2, 0.8), ball(0.18)),
    "dfsph": lambda: (block(), tank(1, 0.2, 0.8), ball(0.18), fluid.PressureSolver("dfsph")),
    "sealed": lambda: (block(), tank(0.4, 0.2, 0.2), ball(0.1)),
    "channel": channel,
    "sources": sources,
}


def made(name):
    return wet_world(*WORLDS[name](), threads=1, dt=1 / 200)


def compare(name, post):
    slabs = Slabs(world := made(name), post)
    while not world.frame or world.history(1)["steps"].sum() < STEPS:
        world.step()
        slabs.check_alike(world)
    with slabs.gathered(world):
        if post.rank:
            return None
        (alone := made(name)).run(world.frame)
        ours, theirs = (np.vstack([own.stores["water"].position, own.particles.position]) for own in (world, alone))
        histories = [np.array([own.history(1)[key] for key in alone.history(1)]) for own in (world, alone)]
        return {
            "apart": np.abs(ours - theirs).max() / 0.02,
            "history": (np.abs(np.subtract(*histories)).max(axis=1) / (np.abs(histories[1]).max(axis=1) + 1e-9)).max(),
        }


if __name__ == "__main__":
    messages = Messages(MPI, MPI.COMM_WORLD)
    found = {name: compare(name, messages) for name in sys.argv[2:]}
    messages.total(0)
    if not messages.rank:
        Path(sys.argv[1]).write_text(json.dumps(found))
