"""Time one way of drawing, in its own environment: `python draw.py WAY THREADS SCENE.npz OUT.npz`."""

import os
import sys
import time

import numpy as np

WIDTH, HEIGHT, REPEATS = 640, 480, 9


def world_of(scene, props):
    import ecs_cloth as ec

    world, cloth = ec.World(), ec.Cloth.grid(101, 101)
    world.create_entity(cloth)
    cloth.positions[:] = scene["points"]
    if props:
        world.create_entity(ec.SphereCollider(scene["ball"][:3], scene["ball"][3]))
        world.create_entity(ec.PlaneCollider())
    return ec, world


def with_matplotlib(scene, color, props):
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    ec, world = world_of(scene, props)

    def draw():
        canvas = FigureCanvasAgg(figure := Figure((WIDTH / 100, HEIGHT / 100), 100))
        ec.plot.scene(world, color=color, ax=figure.add_subplot(projection="3d"))
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())

    return draw


def with_camera(scene, color, props):
    ec, world = world_of(scene, props)
    camera = ec.Camera(scene["position"], scene["target"], float(scene["fov"]), (WIDTH, HEIGHT))
    return lambda: camera.render(world, color=color).depth


def with_embreex(scene, _, __):
    """Cloth moves, so each picture needs a new tree. The rays are made only once."""
    from embreex import mesh_construction, rtcore, rtcore_scene

    points, faces, device = scene["points"].astype(np.float32), scene["faces"].astype(np.int32), rtcore.EmbreeDevice()
    rays = scene["rays"].astype(np.float32)
    origins = np.tile(scene["position"].astype(np.float32), (len(rays), 1))

    def draw():
        mesh_construction.TriangleMesh(own := rtcore_scene.EmbreeScene(device), points, faces)
        return own.run(origins, rays, query="DISTANCE").reshape(HEIGHT, WIDTH)

    return draw


if __name__ == "__main__":
    (way, color, props), threads, source, target = sys.argv[1].split(","), *sys.argv[2:]
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(threads)])
    draw, times = globals()[f"with_{way}"](dict(np.load(source)), color or None, bool(props)), []
    result = draw()
    for _ in range(REPEATS):
        began = time.perf_counter()
        draw()
        times.append(time.perf_counter() - began)
    np.savez(target, seconds=np.median(times), result=result)
