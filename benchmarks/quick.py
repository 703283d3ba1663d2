"""A look at the main ratios, in a few minutes. It prints them, and leaves the docs alone."""

from . import contact, garments, hang
from .common import show
from .peers.contact_scenes import MESHES
from .trials import VECTORS


def main():
    widest = next(iter(VECTORS))
    show(contact.HEADER, contact.sheets(widest))
    show(hang.HEADER, list(hang.rows_for(*hang.CASES[0], [widest], rounds=1)))
    if MESHES.is_dir():
        shirt = garments.scene_of("shirt", 60)
        show(garments.HEADER, [*garments.ours(shirt, (0, 0.02), widest), garments.blender(shirt, 5)])
