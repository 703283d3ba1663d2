"""Newton on Warp's CPU device, which has one thread: XPBD springs, or VBD with self-contact. No bending."""

import newton
import numpy as np
import warp as wp


def springs(builder, scene, radius, dt):
    mass, pinned = 0.2 / len(scene["points"]), set(scene["pinned"].tolist())
    for index, point in enumerate(scene["points"]):
        builder.add_particle(wp.vec3(*point), wp.vec3(), 0.0 if index in pinned else mass, radius=radius)
    for a, b in scene["sides"].tolist():
        builder.add_spring(a, b, 0.3 * mass / dt**2, 0.0, 0.0)  # its Jacobi sweep diverges with stiffer ones
    model = builder.finalize()
    if not scene["self_contact"]:
        model.particle_grid, model.particle_max_radius = None, 0.0
    return model, newton.solvers.SolverXPBD(model, iterations=1)


def membrane(builder, scene, radius, dt):
    place = {"pos": wp.vec3(), "rot": wp.quat_identity(), "scale": 1.0, "vel": wp.vec3()}
    material = {"density": 0.2, "tri_ke": 1e4, "tri_ka": 1e4, "tri_kd": 0.0, "edge_ke": 0.0, "edge_kd": 0.0}
    mesh = {"vertices": scene["points"].tolist(), "indices": scene["triangles"].ravel().tolist()}
    builder.add_cloth_mesh(**place, **material, **mesh, particle_radius=radius)
    builder.add_ground_plane()
    builder.color()
    model = builder.finalize()
    contact = {"particle_self_contact_margin": radius, "particle_self_contact_gap": radius}
    return model, newton.solvers.SolverVBD(model, iterations=1, particle_enable_self_contact=True, **contact)


def build(scene, threads, substeps):
    wp.set_device("cpu")
    dt, radius = 1 / 60 / substeps, 0.3 / (np.sqrt(len(scene["points"])) - 1)
    model, solver = (membrane if scene["floor"] else springs)(newton.ModelBuilder(), scene, radius, dt)
    states, control = [model.state(), model.state()], model.control()
    pipeline = newton.CollisionPipeline(model) if scene["floor"] else None
    contacts = pipeline and pipeline.contacts()

    def frame():
        for number in range(substeps):
            now, then = states[number % 2], states[1 - number % 2]
            now.clear_forces()
            if pipeline:
                pipeline.collide(now, contacts)
            solver.step(now, then, control, contacts, dt)
        if substeps % 2:
            states[0].assign(states[1])

    frame()  # compiles
    with wp.ScopedCapture() as recording:  # a graph spares it Python's overhead
        frame()
    for state in states:
        state.assign(model.state())
    recording.owner = frame  # the graph points into the solver's arrays, and does not keep them alive
    return lambda: wp.capture_launch(recording.graph), lambda: states[0].particle_q.numpy()
