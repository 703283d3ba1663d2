"""Soft solids: beside SPlisHSPlasH, and at ten times the size."""

import subprocess

import numpy as np

from ecs_cloth.core.driver import cycles_in
from ecs_cloth.ext import state_of
from validation.soft import KINDS, cantilever_world, swing

from .common import ROOT, publish, python_for, seconds
from .scaling import process

END, SAG, DIP = 0.3, 0.0098003, 0.0796  # s; Timoshenko's sag in m; and half the first period of Euler's beam, in s


def ours(kind):
    world, beam, tip = cantilever_world(kind, dt=0.004)
    world.threads, sags = 1, []
    world.step()
    world.reset()
    taken = seconds(lambda: sags.extend(-swing(world, beam, tip, round(END / world.dt))[1:, 2]))
    return taken, np.array(sags), world.dt


def theirs(method, dt, threads):
    script = ROOT / "benchmarks/peers/beam_splishsplash.py"
    command = [python_for("splishsplash"), script, *map(str, (method, 8, dt, threads, END))]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    taken, *sags = map(float, printed.rpartition("RESULT")[2].partition("END")[0].split())
    return taken, np.array([0, *sags]), dt


def row(name, threads, run, own):
    """Let go from straight, the tip dips to twice its sag."""
    taken, sags, dt = run
    first = int(np.append(np.diff(sags) < 0, True).argmax())
    errors = f"{sags[first] / 2 / SAG - 1:+.0%}", f"{(first + 1) * dt / DIP - 1:+.0%}"
    return name, threads, *errors, f"{taken / END:.1f}", f"{taken / own:.1f}"


def step_time(kind, across):
    """In s."""
    world, _, _ = cantilever_world(kind, across, dt=0.004)
    world.run(2)
    cycles = cycles_in(world.dt, state_of(world).solvers.jobs[0].max_dt)
    return seconds(world.step, 20) / cycles


def memory(kind, across):
    """MB"""
    code = f"from validation.soft import cantilever_world as c; c({kind!r}, {across}, dt=1e-4)[0].run(2)"
    return process("-c", code)[1]


def main():
    own, rows = ours("particles"), []
    for method, dt in (("peer", 0.002), ("kugelstadt", 0.0005), ("kugelstadt", 0.002), ("kugelstadt", 0.004)):
        runs = {threads: theirs(method, dt, threads) for threads in (1, 2)}
        threads = min(runs, key=lambda count: runs[count][0])
        rows.append(row(f"Its {method.title()} solver, {1e3 * dt:g} ms", threads, runs[threads], own[0]))
    rows = [row("Our particles", 1, own, own[0]), row("Our tetrahedra", 1, ours("tetrahedra"), own[0]), *rows]
    header = "Solver, and its step", "Threads", "Error of sag", "Of the first dip's time", "s", "Over our particles'"
    publish("soft", header, rows)
    rows = []
    for kind in KINDS:
        base = memory(kind, 2)
        for across in (8, 18):
            taken, used = step_time(kind, across), memory(kind, across) - base
            count = 6 * 8 * across**3 if kind == "tetrahedra" else (8 * across + 2) * across**2
            costs = f"{1e3 * taken:.2f}", f"{1e9 * taken / count:.0f}", f"{used:.0f}", f"{used * 2**20 / count:,.0f}"
            rows.append((f"{count:,} {kind}", *costs))
    publish("soft-sizes", ("Beam", "A step, ms", "ns each", "Peak MB, over the smallest beam's", "Bytes each"), rows)
