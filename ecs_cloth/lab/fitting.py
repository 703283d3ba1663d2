"""Finding the fabric that gives what was measured."""

import copy
import functools
import inspect
import os
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import tomli_w

from .. import checks
from ..checks import Floats
from ..components.curve import Curve, scaled
from ..components.fabric import Fabric
from ..components.fabric_fields import both
from ..components.presets import FIELDS
from ..components.tearing import Tearing
from ..core.files import write_whole
from ..errors import AccuracyWarning, warn
from . import draping, pulling, specimens
from .result import Result

TESTS: dict[str, Callable[..., Result]] = {
    test.__name__: test
    for test in (
        *(pulling.strip_tensile, pulling.grab_tensile, pulling.bias_extension, pulling.trouser_tear),
        *(pulling.ball_burst, draping.cantilever, draping.cusick_drape),
    )
}
_PULLED = ("strip_tensile", "grab_tensile", "bias_extension")  # whose curves can be fitted
_PAIRED = {"bend": "cantilever", "toughness": "trouser_tear", "threshold": None}  # and a test of one yarn's
PARAMETERS = ("warp", "weft", "shear", *(f"{way}{name}" for name in _PAIRED for way in ("", "warp_", "weft_")))
STEP = 0.08  # in a parameter's logarithm, for slopes; tearing and folds are too rough for less
RANGE = 1000.0  # times its start, either way
LEAST_NOISE = 0.02  # that a measurement is taken to have, for the uncertainties
POOR = 0.2  # left over
LOOSE = 0.25  # a standard error above which the data do not fix a parameter
ANCHOR = 0.003  # the pull toward the start, which holds only what nothing else does


class Measurement:
    """What a laboratory found in a `test`, such as "strip_tensile", with these of the test's settings.

    `value` is its number. `curve` is (extensions in m, forces in N) of a strip, grab or bias test; or a `Curve` of
    tension against strain, for a strip.
    """

    def __init__(self, test: str, value: float | None = None, curve: Any = None, **settings: Any) -> None:
        self.test, self.settings = test_named(getattr(test, "__name__", test)), settings
        known = settings_of(self.test)
        for key in settings.keys() - known.keys():
            raise ValueError(f"{self.test} has no setting {key!r}; {checks.nearest(key, known)}")
        if (value is None) == (curve is None):
            raise ValueError("a Measurement needs either a value or a curve; for both, give two")
        self.value, self.curve = checks.optional(checks.positive)("value", value), None
        if curve is not None and self.test not in _PULLED:
            raise ValueError(f"{self.test} is fitted by its value; only {', '.join(_PULLED)} are by a curve")
        if curve is not None and "extension" in settings:
            raise ValueError("a curve has its own extensions; leave extension out")
        if isinstance(curve, Curve):
            if "width" not in known:
                raise ValueError("a grab test has no one strain; give its curve as (extensions, forces)")
            size = known | settings
            curve = np.multiply(curve.strains, size["length"]), np.multiply(curve.tensions, size["width"])
        if curve is not None:
            x, y = checks.array("curve", curve, (2, None))
            before = np.arange(len(y)) <= (y.argmax() if len(y) else 0)  # the break
            if not (used := before & (x > 0) & (y > 0)).any():
                raise ValueError("curve must have a force above 0 at an extension above 0")
            self.curve = x[used], y[used]

    def __repr__(self) -> str:
        return " ".join([self.test, *(f"{key}={value}" for key, value in self.settings.items())])


def test_named(name: str) -> str:
    if (key := checks.text("test", name).strip().lower().replace("-", "_")) not in TESTS:
        raise ValueError(f"unknown test {name!r}; {checks.nearest(key, TESTS)}")
    return key


def settings_of(test: str) -> dict[str, Any]:
    """With their defaults."""
    return {p.name: p.default for p in inspect.signature(TESTS[test]).parameters.values() if p.kind is p.KEYWORD_ONLY}


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    fabric: Fabric
    tearing: Tearing | None
    factors: dict[str, float]  # by parameter: what its start was multiplied by
    errors: dict[str, float]  # and its standard error, as a share
    left_over: list[tuple[Measurement, float]]  # the RMS share by which each is missed

    @property
    def unfixed(self) -> list[str]:
        """The parameters that the data do not fix: no test feels them, or too much is left over."""
        return [name for name, error in self.errors.items() if error > LOOSE]

    def __repr__(self) -> str:
        lines = [
            f"{name}: {factor:.3g} times its start, "
            + ("not fixed by the data" if name in self.unfixed else f"to within {self.errors[name]:.1%}")
            for name, factor in self.factors.items()
        ]
        return "\n".join([*lines, *(f"{own}: {share:.1%} left over" for own, share in self.left_over)])

    def save(self, path: str | os.PathLike[str]) -> None:
        """As TOML, for `Fabric.from_file` and `Tearing.from_file`, or a scene's `fabric = "PATH"`."""
        tables = {"fabric": _table(self.fabric, (*FIELDS, "grain", "poisson"))}
        if self.tearing is not None:
            tables["tearing"] = _table(self.tearing, ("threshold", "toughness"))
        write_whole(
            path, ("".join(f"# {line}\n" for line in repr(self).splitlines()) + "\n" + tomli_w.dumps(tables)).encode()
        )


def fit(
    measurements: Sequence[Measurement],
    fabric: Fabric | None = None,
    tearing: Tearing | None = None,
    vary: Sequence[str] | None = None,
) -> Fit:
    """The fabric that best gives the `measurements`, by least squares, starting from `fabric` and `tearing`.

    `vary` names the parameters: by default warp, weft, shear, bend and any toughness; "threshold" may be one too.
    The last three may be by yarn, as "warp_bend", and by default are where both yarns' were measured.
    Each is found as a factor on its start, so a `Curve` keeps its shape. The density is not fitted: weigh it.
    """
    from scipy.optimize import least_squares

    if not isinstance(measurements, list | tuple) or not all(isinstance(own, Measurement) for own in measurements):
        raise TypeError(f"measurements must be a list of Measurement, not {measurements!r}")
    if not measurements:
        raise ValueError("a fit needs one or more measurements")
    start = Fabric() if fabric is None else fabric
    specimens.changed(start)
    names = _to_vary(vary, measurements, start, *specimens.fresh(tearing))
    for own in measurements if tearing is None else ():
        if own.test in _PULLED[:2] and own.curve is None and "extension" not in own.settings:
            raise ValueError(f"{own}: a breaking force needs a Tearing to start from; any other, its extension")

    def made(logarithms: Floats) -> tuple[Fabric, Tearing | None]:
        return _with_factors(start, tearing, dict(zip(names, np.exp(logarithms).tolist(), strict=True)))

    @functools.cache
    def miss(own: Measurement, *logarithms: float) -> Floats:
        return _miss(own, *made(np.array(logarithms)))

    def felt_miss(own: Measurement, logarithms: Floats) -> Floats:
        return miss(own, *logarithms * np.isin(names, _felt_by(own)))

    def residuals(logarithms: Floats, mapped: Any = map) -> Floats:
        return np.concatenate([*mapped(lambda own: felt_miss(own, logarithms), measurements), ANCHOR * logarithms])

    def slopes(logarithms: Floats) -> Floats:
        steps = STEP * np.eye(len(names))
        ends = np.array([*pool.map(residuals, [*(logarithms + steps), *(logarithms - steps)])])
        return np.asarray((ends[: len(names)] - ends[len(names) :]).T / (2 * STEP))

    # A guess on the way may be too coarse or never break; only the warnings of the answer matter.
    with warnings.catch_warnings(), ThreadPoolExecutor(min(os.cpu_count() or 1, 2 * len(names))) as pool:
        warnings.simplefilter("ignore", AccuracyWarning)
        limits = {"bounds": (-np.log(RANGE), np.log(RANGE)), "x_scale": 3.0, "xtol": 3e-3, "ftol": 1e-2, "max_nfev": 20}
        found = least_squares(lambda x: residuals(x, pool.map), np.zeros(len(names)), slopes, **limits)
    if not found.success:
        warn("the fit stopped before it had settled; start again from its result", AccuracyWarning)
    left = [float(np.linalg.norm(_miss(own, *made(found.x)))) for own in measurements]
    for name in np.array(names)[np.abs(found.x) > 0.99 * np.log(RANGE)]:
        warn(
            f"{name} has stopped at a factor of {RANGE:g} from its start; are the measurements in m and N?",
            AccuracyWarning,
        )
    if max(left) > POOR:
        warn(
            f"the fit misses {measurements[int(np.argmax(left))]} by {max(left):.0%}. The measurements disagree, or it "
            "needs more to vary, or a Curve of their shape to start from",
            AccuracyWarning,
        )
    noise = max(LEAST_NOISE, float(np.sqrt(np.mean(np.square(left)))))
    errors = noise * np.sqrt(np.diag(np.linalg.inv(found.jac.T @ found.jac)))
    by_name = (dict(zip(names, own.tolist(), strict=True)) for own in (np.exp(found.x), errors))
    return Fit(*made(found.x), next(by_name), next(by_name), list(zip(measurements, left, strict=True)))


def _to_vary(
    vary: Sequence[str] | None, measurements: Sequence[Measurement], fabric: Fabric, tearing: Tearing | None = None
) -> list[str]:
    has = {"warp": True, "weft": True, "shear": bool(fabric.shear), "bend": all(both(fabric.bend))}
    has |= {"toughness": tearing is not None and tearing.toughness is not None, "threshold": tearing is not None}
    if vary is None:
        vary = []
        for name in filter(has.get, ("warp", "weft", "shear", "bend", "toughness")):
            ways = {own.settings.get("direction", "warp") for own in measurements if own.test == _PAIRED.get(name)}
            vary += [f"warp_{name}", f"weft_{name}"] if len(ways) > 1 else [name]
    for name in (names := list(dict.fromkeys([vary] if isinstance(vary, str) else vary))):
        if name not in PARAMETERS:
            raise ValueError(f"vary: unknown parameter {name!r}; {checks.nearest(str(name), PARAMETERS)}")
        if not has[name.rpartition("_")[2]]:
            raise ValueError(f"vary: {name} needs a value above 0 to start from")
    if not names:
        raise ValueError("vary must name one or more parameters")
    return names


def _with_factors(fabric: Fabric, tearing: Tearing | None, given: dict[str, float]) -> tuple[Fabric, Tearing | None]:
    factors, twin = dict.fromkeys(PARAMETERS, 1.0) | given, copy.copy(fabric)
    warp, weft = both(fabric.stretch)
    twin.stretch = scaled(warp, factors["warp"]), scaled(weft, factors["weft"])

    def paired(name: str, value: Any) -> Any:
        by_yarn = [factors[name] * factors[f"{way}_{name}"] for way in specimens.DIRECTIONS]
        return None if value is None else np.multiply(value, by_yarn if np.ptp(by_yarn) else by_yarn[0]).tolist()

    twin.shear, twin.bend = scaled(fabric.shear, factors["shear"]), paired("bend", fabric.bend)
    if tearing is None:
        return twin, None
    return twin, Tearing(paired("threshold", tearing.threshold), toughness=paired("toughness", tearing.toughness))


def _felt_by(measured: Measurement) -> tuple[str, ...]:
    """The parameters that can change its result; it need not be run again for the others."""
    bends = "bend", "warp_bend", "weft_bend"
    if measured.test == "cantilever":
        return bends
    return PARAMETERS if measured.curve is None else ("warp", "weft", "shear", *bends)


def _miss(measured: Measurement, fabric: Fabric, tearing: Tearing | None) -> Floats:
    """Logarithms of ratios, whose norm is their RMS, so that a curve counts for as much as a number."""
    test = TESTS[measured.test]
    if measured.curve is None:
        return np.log([max(test(fabric, tearing, **measured.settings).value, 1e-300) / (measured.value or 1.0)])
    x, y = measured.curve
    found, floor = test(fabric, None, extension=float(x.max()), **measured.settings), 0.05 * y.max()  # for the toe
    return np.asarray(np.log((np.interp(x, found.x, found.y).clip(0) + floor) / (y + floor)) / np.sqrt(len(x)))


def _table(component: Any, names: Sequence[str]) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, Curve):
            return {"strains": value.strains, "tensions": value.tensions}
        return [*map(plain, value)] if isinstance(value, tuple | np.ndarray) else float(value)

    return {name: plain(value) for name in names if (value := getattr(component, name)) is not None}
