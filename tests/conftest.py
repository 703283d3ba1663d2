import matplotlib
import matplotlib.pyplot as plt
import pytest
from hypothesis import settings

import ecs_cloth as ec

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except ImportError as error:
        if "usd-core, needs Python" in str(error):
            pytest.skip(str(error))
        raise


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(params=["springs", "fabric"])
def material(request):
    """Makes either material, each soft enough to strain visibly at a spacing of 1 m."""
    return lambda: ec.Springs(stiffness=0.2) if request.param == "springs" else ec.Fabric(0.2, 200, shear=5)


TEARING_SCENE = """\
[world]
frames = 40

[entities.sheet]
cloth = { grid = [12, 10], size = [1.0, 1.0] }
fabric = { preset = "knit", density = 0.3 }
pins = ["top", "bottom"]
tearing = { threshold = 0.2 }

[entities.ball]
sphere_collider = { center = [0.5, -0.3, -0.5], radius = 0.25 }
motion = { position = [[0.0, [0.5, -0.3, -0.5]], [0.6, [0.5, 0.5, -0.5]]] }
"""


@pytest.fixture
def scene(tmp_path):
    """A scene file in which a ball tears a sheet."""
    path = tmp_path / "tear.toml"
    path.write_text(TEARING_SCENE)
    return path
