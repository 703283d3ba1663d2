"""Curves of tension against strain, and the files that they come from."""

import numpy as np
import pytest

import ecs_cloth as ec

STRAINS, TENSIONS = np.array([0.01, 0.02, 0.05, 0.1]), np.array([50.0, 125.0, 1500.0, 12000.0])
SPECIMEN = {"width": 0.05, "length": 0.2}


def read(tmp_path, text, encoding="utf-8", **options):
    (tmp_path / "pull.csv").write_bytes(text.encode(encoding))
    return ec.Curve.from_file(tmp_path / "pull.csv", **options)


def rows(form, x=STRAINS, y=TENSIONS):
    return "".join(form.format(*own) + "\n" for own in zip(x, y, strict=True))


def test_a_curve_runs_from_the_origin_through_its_points_and_on():
    curve = ec.Curve([0.1, 0.2], [10, 40])
    assert curve([-0.1, 0.05, 0.15, 0.3]) == pytest.approx([0, 5, 25, 70])
    assert curve == ec.Curve([0, 0.1, 0.2], [0, 10, 40])


@pytest.mark.parametrize(
    ("strains", "tensions", "words"),
    [
        ([0.1, 0.2], [10], "2 strains and 1 tensions"),
        ([0, 0.1], [5, 10], "0 at a strain of 0"),
        ([0.2, 0.1], [10, 20], "strains must rise"),
        ([0.1, 0.2], [20, 10], "tensions must rise"),
        ([], [], "a point beyond"),
        ([0.1], [np.nan], "tensions"),
    ],
)
def test_a_curve_that_cannot_be_is_refused(strains, tensions, words):
    with pytest.raises(ValueError, match=words):
        ec.Curve(strains, tensions)


PER_CENT, MM, NEWTONS = 100 * STRAINS, 200 * STRAINS, 0.05 * TENSIONS
SAVED = {
    "plain": ("Strain (%),Tension (N/m)\n" + rows("{:g},{:g}", PER_CENT), {}),
    "a ratio": ("strain [-]\ttension [kN/m]\n" + rows("{:g}\t{:g}", y=TENSIONS / 1000), {}),
    "decimal commas": ("Dehnung [mm];Kraft [N]\n" + rows("{:.2f};{:.2f}", MM, NEWTONS).replace(".", ","), SPECIMEN),
    "quoted commas": (
        "Extension (mm),Load (N)\n" + rows('"{:.2f}"|"{:.2f}"', MM, NEWTONS).replace(".", ",").replace("|", ","),
        SPECIMEN,
    ),
    "thousands": ("Strain (%),Tension (N/m)\n" + rows('{:.1f},"{:,.1f}"', PER_CENT), {}),
    "signs in the cells": ("Strain;Tension (N/m)\n" + rows("{:g}%;{:g}", PER_CENT), {}),
    "a tester's": (
        "Strip test, 3 May\nWidth,50,mm\n\nTime,Load,Extension\n(s),(N),(mm)\n\n"
        + rows("7.5,{1:g},{0:g}", MM, NEWTONS).replace("\n", "\n,,\n")
        + "\nMaximum,600,20\n",
        SPECIMEN,
    ),
    "spaces": ("strain (%)   tension (N/mm)\n" + rows("  {:8.3f} {:10.4f}", PER_CENT, TENSIONS / 1000), {}),
    "a comment": ("# Extension(mm) Load(N) Time(s)\n" + rows("{:g} {:g} 3", MM, NEWTONS), SPECIMEN),
    "per": ("Humidity 65 %,Dry\nStrain (ratio),Load (kN per m)\n" + rows("{:g},{:g}", y=TENSIONS / 1000), {}),
    "a power": ("Strain in %;Tension N m-1\n" + rows("{:g};{:g}", PER_CENT), {}),
    "dates": ("Date,a,b,c\n" + rows("2024-01-01,{:g},{:g},7"), {"columns": (1, 2), "units": ("ratio", "N/m")}),
    "side by side": (
        "Strain (%),Load (N/m),Strain (%),Load (N/m)\n" + rows("{:g},{:g},1,1", PER_CENT) + ",,2,2\n",
        {"columns": (0, 1)},
    ),
    "no header": (rows("{:g},{:g}"), {"units": ("ratio", "N/m")}),
    "one of two forces": (
        "Strain (%),Load A (N/m),Load B (N/m)\n" + rows("{:g},1,{:g}", PER_CENT),
        {"columns": ("strain", "Load B")},
    ),
}


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_what_testers_and_spreadsheets_save_is_read(tmp_path, name, encoding, ending):
    text, options = SAVED[name]
    curve = read(tmp_path, text.replace("\n", ending), encoding, **options)
    assert curve.strains[1:] == pytest.approx(STRAINS)
    assert curve.tensions[1:] == pytest.approx(TENSIONS)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("Strain,Tension (N/m)\n" + rows("{:g},{:g}"), {}, "the unit of 'Strain' is not plain"),
        ("Strain (%),Stress (MPa)\n" + rows("{:g},{:g}"), {}, r"the unit of 'Stress \(MPa\)'"),
        ("Strain (%),Load (N)\n" + rows("{:g},{:g}"), {}, "needs the specimen's width"),
        ("Strain (%),Load (N/m)\n" + rows("{:g},{:g}"), {"width": 0.05}, "leave width out"),
        ("Strain (%),Load (N)\n" + rows("{:g},{:g}"), {"width": 50}, "width is in metres"),
        ("Strain (%),Load (N/m)\n" + rows("{:g},{:g}"), {"units": ("ratio", None)}, "units says 'ratio'"),
        ("Strain (%);Load (N/m)\n1;1,500\n2;2,500\n", {}, "decimals or thousands"),
        ("Strain (%),Load (N/m)\n1,5\n2,6\n3,7\n4,oops\n5,9\n6,10\n7,11\n", {}, "line 5: 'oops'"),
        ("Strain (%),Load (N/m)\n1,n/a\n2,6\n3,7\n4,8\n", {}, "line 2: 'n/a'"),
        ("Strain (%),Load (N/m)\n1,5\n2,6\n3,7\nNaN,8\n", {}, "line 5: 'NaN'"),
        ("Strain (%),Load (x1000 N)\n1,5\n2,6\n", {"width": 0.05}, "x1000 N.* is not plain"),
        ("Strain (%),Load (N/m)\n1,1,5\n2,2,6\n", {}, "which of column 0, column 1, column 2"),
        ("Kraft,Weg\n1,5\n2,6\n", {"units": ("%", "N/m")}, "which of 'Kraft', 'Weg'"),
        ("Strain (%),Load (N/m)\n1,5\n2,6\n\n1,4\n2,7\n", {}, "keep one pull"),
        ("Position (mm),Load (N)\n200,0\n210,6\n220,9\n", SPECIMEN, "must start from 0"),
        ("Time (s),Strain (%)\n1,5\n2,6\n", {}, "which of .* is the tension"),
        ("Strain (%),Load (N/m)\n1,-5\n2,-6\n", {}, "a pull must be positive"),
        ("Strain (%),Load (N/m)\n", {}, "no table"),
    ],
)
def test_a_file_that_is_not_plain_gets_a_message_that_names_the_cause(tmp_path, text, options, words):
    with pytest.raises((ec.FileError, ValueError), match=words):
        read(tmp_path, text, **options)


@pytest.mark.parametrize("seed", range(4))
def test_noise_is_smoothed_and_the_break_is_cut_off(tmp_path, seed):
    strains, random = np.linspace(0, 0.22, 441), np.random.default_rng(seed)
    exact = 40 * np.expm1(15 * strains)
    readings = np.where(strains > 0.2001, 30, exact) * random.normal(1, 0.02, 441) + random.normal(0, 1, 441)
    with pytest.warns(ec.RepairWarning, match=r"cut off the 4\d rows after the break"):
        curve = read(tmp_path, "Strain (%),Tension (N/m)\n" + rows("{:.2f},{:.2f}", 100 * strains, readings))
    assert curve.strains[-1] == pytest.approx(0.2, abs=0.005)
    assert curve(strains[40:401]) == pytest.approx(exact[40:401], rel=0.04)
    slopes = np.diff(curve.tensions) / np.diff(curve.strains)
    assert slopes == pytest.approx(600 * np.exp(15 * np.convolve(curve.strains, [0.5, 0.5], "valid")), rel=0.3)


MILLIMETRES = np.linspace(0, 40, 401)
PULL = np.where(MILLIMETRES <= 24, MILLIMETRES * 5 + MILLIMETRES**2 / 1.2, np.nan)  # N, to 600


@pytest.mark.parametrize(
    ("forces", "words"),
    [
        (np.nan_to_num(PULL) - 15, "took off the -30. N/m"),
        (np.nan_to_num(PULL) + 900 * (MILLIMETRES == 8), "passed over 1 lone"),
        (np.nan_to_num(PULL, nan=560), "160 rows after the peak"),
        (np.where(MILLIMETRES <= 24, PULL, 40 * MILLIMETRES - 900), "160 rows after the break"),
    ],
)
def test_a_testers_faults_are_repaired_and_reported(tmp_path, forces, words):
    text = "Results\n,Peak (N),At (mm)\n1,600,24\n2,610,25\n3,590,23\nExtension (mm),Load (N)\n"
    with pytest.warns(ec.RepairWarning, match=words):
        curve = read(tmp_path, text + rows("{:.1f},{:.2f}", MILLIMETRES, forces), **SPECIMEN)
    assert curve.strains[-1] == pytest.approx(0.12)
    assert curve(MILLIMETRES[20:241] / 200) == pytest.approx(PULL[20:241] / 0.05, rel=0.03)
