"""The `lab` command."""

import csv
from pathlib import Path
from typing import Any

from .. import checks
from ..components import fabric_file, presets
from ..components.curve import as_stiffness
from ..components.fabric import Fabric
from ..components.tearing import Tearing
from ..core.files import atomic
from ..errors import FileError
from ..io import forms, toml_text
from ..io.outputs import check_free, publishing
from ..lab import fitting


def materials(name: str) -> tuple[Fabric, Tearing | None]:
    """Of a preset, or of a fabric's file."""
    if Path(name).suffix:
        return Fabric.from_file(name), Tearing.from_file(name) if "tearing" in fabric_file.read_tables(name) else None
    return Fabric.preset(name), Tearing.preset(name) if name.strip().lower() in presets.TEARINGS else None


def run_test(name: str, fabric: str, settings: dict[str, Any], out: Path) -> tuple[str, list[Path]]:
    """What to print, and the files."""
    test = fitting.test_named(name)
    for key in settings.keys() - (known := fitting.settings_of(test)).keys():
        raise ValueError(f"--set: {name} has no setting {key!r}; {checks.nearest(key, known)}")
    stem = "_".join([test, *([str(settings["direction"])] if "direction" in settings else [])])
    given, names = materials(fabric), [f"{stem}.png", f"{stem}.csv"]
    check_free(out, stem, names)
    result = fitting.TESTS[test](*given, **settings)
    out.mkdir(parents=True, exist_ok=True)
    with publishing(out, stem, names) as staging:
        result.plot().savefig(staging / names[0], dpi=150)
        with atomic(staging / names[1]) as draft, draft.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([result.labels, *zip(result.x.tolist(), result.y.tolist(), strict=True)])
    return repr(result), [out / own for own in names]


def run_fit(path: Path, out: Path) -> tuple[str, list[Path]]:
    data = toml_text.parse(toml_text.read_text(path), path)
    for key in data.keys() - (known := {"fabric", "tearing", "vary", "measurements"}):
        raise FileError(f"{path}: unknown key {key!r}; {checks.nearest(key, sorted(known))}")
    check_free(out, "fit", ["fitted.toml"])
    place = "fabric"
    try:
        fabric = _component(Fabric, data.get("fabric", True), path.parent)
        place = "tearing"
        tearing, measurements = _component(Tearing, data.get("tearing", False), path.parent), []
        for number, table in enumerate(data.get("measurements", ()), start=1):
            place = f"measurement {number}"
            measurements.append(_measurement(table, path.parent))
    except (ValueError, TypeError) as error:
        raise FileError(f"{path}, {place}: {error}") from None
    found = fitting.fit(measurements, fabric, tearing, data.get("vary"))
    out.mkdir(parents=True, exist_ok=True)
    with publishing(out, "fit", ["fitted.toml"]) as staging:
        found.save(staging / "fitted.toml")
    return repr(found), [out / "fitted.toml"]


def _component(kind: type, value: Any, folder: Path) -> Any:
    if (table := forms.as_table(kind, value)) is None:
        return None
    no_entities: Any = None
    return forms.make(kind, table, no_entities, no_entities, lambda name: folder / Path(name).expanduser())


def _measurement(table: Any, folder: Path) -> fitting.Measurement:
    if not isinstance(table, dict) or "test" not in table:
        raise ValueError("each is a table [[measurements]], with a test")
    if isinstance(curve := table.get("curve"), dict):
        own = {"file": folder / Path(checks.text("file", curve["file"])).expanduser()} if "file" in curve else {}
        table = table | {"curve": as_stiffness("curve", curve | own, checks.positive)}
    return fitting.Measurement(**table)
