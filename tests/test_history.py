import csv

import numpy as np
import pandas as pd
import pytest

import ecs_cloth as ec

from .helpers import chain, frozen, sheet, system


def test_each_frame_adds_a_row_for_each_cloth_and_for_the_world():
    world, first = frozen(chain([0.25, 2, 1]), ec.Tearing(0.5, 1))
    world.create_entity(chain([0.5]), ec.Springs(0))
    world.run(2)
    own, whole = world.history(first), world.history()
    assert own["time"] == pytest.approx([1 / 60, 2 / 60])
    expected = {
        "peak_strain": [1, 0.25],
        "peak_strain_before_tear": [2, 1],
        "mean_strain": [0.625, 0.25],
        "live_edges": [2, 1],
        "broken_total": [1, 2],
        "threshold": [0.5, 0.5],
    }
    assert {column: own[column].tolist() for column in expected} == expected
    assert (whole["peak_strain"].tolist(), whole["live_edges"].tolist()) == ([1, 0.5], [3, 2])
    assert whole["mean_strain"] == pytest.approx([1.75 / 3, 0.375])


def test_a_cloth_has_nan_before_it_came_and_after_it_went():
    world = ec.World()
    world.run(130)
    entity = world.create_entity(ec.Name("brief"), sheet(2, 2), ec.Springs())
    world.run(200)
    world.delete_entity(entity)
    world.step()
    np.testing.assert_array_equal(world.history("brief")["live_edges"], [np.nan] * 130 + [4] * 200 + [np.nan])


def test_the_last_record_in_a_frame_wins_and_a_frame_without_one_is_nan():
    world, entity = frozen(sheet())
    world.add_system(system(700, lambda world, _: world.frame % 2 and world.record("heat", -1, entity)))
    world.add_system(system(0, lambda world, _: world.frame == 1 and world.record("heat", 7, entity)))
    world.record("cue", 3)
    world.run(4)
    np.testing.assert_array_equal(world.history(entity)["heat"], [np.nan, 7, np.nan, -1])
    np.testing.assert_array_equal(world.history()["cue"], [3, np.nan, np.nan, np.nan])


def test_csv_reads_back_exactly_and_names_stay_text(tmp_path):
    world = ec.World()
    for place, name in enumerate(('=1+1, "é"', "plain")):
        world.create_entity(ec.Name(name), sheet(origin=(0, place, 0)), ec.Pins("top"))
    world.run(3)
    world.history().to_csv(tmp_path / "all.csv", per_cloth=True)
    with (tmp_path / "all.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["frame"], row["entity"]) for row in rows[:3]] == [
        ("0", '\'=1+1, "é"'),
        ("0", "plain"),
        ("1", '\'=1+1, "é"'),
    ]
    assert [float(row["peak_strain"]) for row in rows[1::2]] == world.history("plain")["peak_strain"].tolist()
    assert [path.name for path in tmp_path.iterdir()] == ["all.csv"]


def test_pandas_reads_a_history_as_its_table(tmp_path):
    world = ec.World(dt=0.1)
    world.create_entity(ec.Name("sheet"), sheet(3, 3))
    run = ec.record_run(world, tmp_path, frames=4)
    for history in (world.history(), world.history("sheet"), run.history(), run.history("sheet")):
        frame = pd.DataFrame(history)
        assert frame["time"].tolist() == pytest.approx([0.1, 0.2, 0.3, 0.4])
        assert frame["live_edges"].tolist() == [12] * 4
