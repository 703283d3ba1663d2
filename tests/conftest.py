import matplotlib
import matplotlib.pyplot as plt
import pytest
from hypothesis import settings

import ecs_cloth as ec

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(params=["springs", "fabric"])
def material(request):
    """Makes either material, each soft enough to strain visibly at a spacing of 1 m."""
    return lambda: ec.Springs(stiffness=0.2) if request.param == "springs" else ec.Fabric(0.2, 200, shear=5)
