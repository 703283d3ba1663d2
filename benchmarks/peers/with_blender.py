"""Blender's cloth with its default material, self-collision, and 2 mm kept clear."""

import bpy
import numpy as np


def _linked(points, triangles, modifier, edges=()):
    thing = bpy.data.objects.new(modifier, bpy.data.meshes.new(modifier))
    thing.data.from_pydata(points.tolist(), np.asarray(edges).tolist(), triangles.tolist())
    bpy.context.collection.objects.link(thing)
    return thing, thing.modifiers.new(modifier, modifier)


def build(scene, threads, quality):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    stage = bpy.context.scene
    stage.render.fps, stage.render.threads_mode, stage.render.threads = 60, "FIXED", threads
    _linked(scene["body_points"], scene["body_triangles"], "COLLISION")[0].collision.thickness_outer = 0.002
    garment, cloth = _linked(scene["points"], scene["triangles"], "CLOTH", scene.get("stitches", ()))
    cloth.settings.quality, cloth.settings.use_sewing_springs = quality, "stitches" in scene
    for name, value in (("use_self_collision", True), ("distance_min", 0.002), ("self_distance_min", 0.002)):
        setattr(cloth.collision_settings, name, value)
    stage.frame_set(1)

    def positions():
        return np.array([own.co for own in garment.evaluated_get(bpy.context.view_layer.depsgraph).data.vertices])

    return lambda: stage.frame_set(stage.frame_current + 1), positions
