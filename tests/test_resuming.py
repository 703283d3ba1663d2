"""Going on with a run that was interrupted, or whose files other programs have saved."""

import csv
import io
import os
import signal
import threading
import time
from pathlib import Path

import pytest

import ecs_cloth as ec
from ecs_cloth.io import recorder

from .helpers import same_columns, table
from .helpers_files import contents, invoke

SCENE = """
[entities."=crêpe"]
cloth = { grid = [4, 4] }
pins = "top"
[entities.b]
cloth = { grid = [3, 3], origin = [0, 5, 0], v = [0, 1, 0] }
pins = "top"
tearing = { threshold = 1e-5 }
"""


@pytest.fixture(autouse=True)
def stopped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.toml").write_text(SCENE, "utf-8")
    invoke("run", "a.toml", "--out", "calm", "--frames", 6)
    invoke("run", "a.toml", "--out", "run", "--frames", 3)


def resume(status=0):
    return invoke("run", "a.toml", "--out", "run", "--frames", 6, "--resume", status=status)


def assert_as_if_left_alone():
    run, calm = ec.open_run("run"), ec.open_run("calm")
    assert all(same_columns(run.history(name), calm.history(name)) for name in (None, "=crêpe", "b"))
    assert len(calm.tears["i"]) and all(run.tears[key].tolist() == calm.tears[key].tolist() for key in calm.tears)


def resave(name, change=list, encoding="utf-8", **dialect):
    rows = list(csv.reader(Path("run", name).read_text("utf-8").splitlines()))
    csv.writer(text := io.StringIO(), **dialect).writerows(change(rows))
    Path("run", name).write_bytes(text.getvalue().encode(encoding))


def each_cell(change):
    return lambda rows: [[*map(change, row)] for row in rows]


@pytest.mark.parametrize(
    "way",
    [
        {"change": lambda rows: [row[::-1] for row in rows]},
        {"change": lambda rows: [rows[0], *sorted(rows[1:], key=lambda row: -int(row[0]))]},
        {"change": each_cell(lambda cell: cell.replace(".", ",")), "delimiter": ";"},
        {"change": each_cell(lambda cell: "" if cell == "nan" else cell), "lineterminator": "\n"},
        {"change": lambda rows: [[name.title() for name in rows[0]], [], *rows[1:], [""] * 5]},
        {"change": lambda rows: [[index or "", *row] for index, row in enumerate(rows)]},
        {"delimiter": "\t", "encoding": "utf-8-sig", "quoting": csv.QUOTE_ALL},
        {"encoding": "cp1252"},
        {"encoding": "utf-16"},
    ],
    ids=["columns", "sorted", "decimal commas", "empty NaN", "empty rows", "index", "tabs", "cp1252", "utf-16"],
)
def test_tables_that_another_program_saved_are_read_by_their_headers(way):
    for name in ("history.csv", "world.csv", "tears.csv"):
        resave(name, **way)
    resume()
    assert_as_if_left_alone()


def test_what_a_killed_run_left_after_its_last_save_is_dropped():
    with Path("run/history.csv").open("ab") as file:
        file.write(Path("calm/history.csv").read_bytes().splitlines(keepends=True)[7] + "4,0.08,'=crê".encode()[:-1])
    resume()
    assert Path("run/history.csv").read_bytes() == Path("calm/history.csv").read_bytes()


def test_a_users_notes_and_totals_are_not_lost():
    resave("history.csv", lambda rows: [["My run"], ["notes", *rows[0]], *(["1 odd, this", *row] for row in rows[1:])])
    saved = Path("run/history.csv").read_bytes()
    with pytest.warns(UserWarning, match="lines that are not the run's"):
        resume()
    assert_as_if_left_alone()
    assert [row["notes"] for row in table(Path("run/history.csv"))] == ["1 odd, this"] * 6 + [""] * 6
    assert Path("run/replaced/history.csv").read_bytes() == saved


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[:2] + rows[3:], "it should have 6 rows"),
        (lambda rows: rows[:2] + rows[1:], "line 3: this row of frame 0 is there twice"),
        (lambda rows: [row[:2] + row[3:] for row in rows], "it has no column 'entity'"),
        (each_cell(lambda cell: "#N/A" if cell == "nan" else cell), "line 2: '#N/A' in the column 'threshold'"),
        (each_cell(lambda cell: "1,024" if cell == "24" else cell), "line 2: '1,024' is unclear"),
        (each_cell(lambda cell: "B" if cell == "b" else cell), "a name in its column 'entity' has been changed"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_named_and_nothing_changes(tmp_path, change, message):
    resave("history.csv", change)
    before = contents(tmp_path)
    with pytest.raises(ec.FileError, match=f"history.csv.*{message}"):
        resume()
    assert contents(tmp_path) == before


def test_a_missing_chunk_is_named_and_nothing_changes(tmp_path):
    Path("run/frames/00000001.npz").unlink()
    before = contents(tmp_path)
    with pytest.raises(ec.FileError, match="3 stored frames missing in all; put back 00000001.npz"):
        resume()
    assert contents(tmp_path) == before


def test_a_runs_history_is_a_worlds_kind():
    run = ec.open_run("run")
    assert type(run.history()) is type(run.history("b")) is type(ec.World().history())


@pytest.mark.parametrize("kind", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_gets_through_a_frame_that_would_not_end(monkeypatch, kind):
    step = ec.World.step

    def stuck(world):
        if world.frame == 4:
            os.kill(os.getpid(), kind)
            threading.Event().wait(60)
        step(world)

    with monkeypatch.context() as patch:
        patch.setattr(ec.World, "step", stuck)
        assert "Stopped after frame 4 of 6" in resume(status=130)
    assert "Going on from frame 4" in resume()
    assert_as_if_left_alone()


def test_no_interruption_gets_through_while_files_are_written(monkeypatch, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    write = recorder.write_checkpoint

    def pestered(*arguments):
        for _ in range(3):
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.15)
        return write(*arguments)

    monkeypatch.setattr(recorder, "write_checkpoint", pestered)
    resume()
    assert ec.load_checkpoint("run/checkpoint.npz").frame == 6
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
