"""What contact adds to a sheet, and how rigid bodies scale."""

from .common import publish
from .trials import FRAMES, VECTORS, run

SHEETS = {
    "bare": "Swinging, bare",
    "itself": "Swinging, with self-collision",
    "second_sheet": "Swinging against a second sheet",
    "box": "Falling on a box",
    "ball": "Falling on a ball of 5,120 triangles",
}
HEADER = "Scene", "Vectors", "ms a frame, 1 and 2 threads", "Over the first, 1 thread", "2 threads"


def _rows(scenes, vectors):
    cases = [(scene, {"threads": k}) for scene in scenes.values() for k in (1, 2)]
    times = [milliseconds for milliseconds, _ in run("ours", cases, vectors)]
    for name, one, two in zip(scenes, times[::2], times[1::2], strict=True):
        yield name, vectors, f"{one:.1f}, {two:.1f}", f"{one / times[0]:.2f}", f"{two / times[1]:.2f}"


def sheets(vectors):
    return list(_rows({title: {"name": name, "frames": FRAMES} for name, title in SHEETS.items()}, vectors))


def balls(vectors):
    scenes = {f"{n:,} balls at rest": {"name": "balls", "arguments": [n], "frames": 10} for n in (200, 2000)}
    return list(_rows(scenes, vectors))


def deforming(vectors):
    scenes = {f"{n:,} vertices": {"name": "deforming", "arguments": [n], "frames": 120} for n in (3000, 24000)}
    return list(_rows(scenes, vectors))


def main():
    for name, rows in (("contact", sheets), ("deforming", deforming), ("bodies", balls)):
        publish(name, HEADER, [row for vectors in VECTORS for row in rows(vectors)])
