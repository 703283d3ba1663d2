"""PositionBasedDynamics: XPBD distance constraints on every edge of the triangles, no bending. It has y up."""

import numpy as np
import pypbd

XPBD_DISTANCE = 4


def build(scene, threads, substeps):
    simulation = pypbd.Simulation.getCurrent()
    simulation.initDefault()
    model, stepper = simulation.getModel(), simulation.getTimeStep()
    cloth = model.addTriangleModel(list(scene["points"][:, [0, 2, 1]]), scene["triangles"].ravel().tolist())
    particles, pinned = model.getParticles(), set(scene["pinned"].tolist())
    for index in range(count := len(scene["points"])):
        particles.setMass(index, 0.0 if index in pinned else 0.2 / count)
    model.addClothConstraints(cloth, XPBD_DISTANCE, 1e12, 1.0, 1.0, 1.0, 0.3, 0.3, False, False)
    model.initConstraintGroups()
    stepper.setValueUInt(pypbd.TimeStepController.NUM_SUB_STEPS, substeps)
    stepper.setValueUInt(pypbd.TimeStepController.MAX_ITERATIONS, 1)
    pypbd.TimeManager.getCurrent().setTimeStepSize(1 / 60)
    return lambda: stepper.step(model), lambda: np.array(particles.getVertices())[:, [0, 2, 1]]
