"""Argument checks. Each takes the field's name and a value, and returns the value in its working form."""

import difflib
import math
import numbers
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from .errors import WildInput

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Check: TypeAlias = Callable[[str, Any], Any]
_Array = TypeVar("_Array", bound=NDArray[Any])

# In m, and m/s. Anything beyond it has diverged: float64 no longer tells apart points there that are 0.1 µm apart.
FARTHEST = 1e9


def number(name: str, value: object) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}")
    return float(value)


def positive(name: str, value: object) -> float:
    if (result := number(name, value)) <= 0:
        raise ValueError(f"{name} must be positive, not {value}")
    return result


def non_negative(name: str, value: object) -> float:
    if (result := number(name, value)) < 0:
        raise ValueError(f"{name} must not be negative, but is {value}")
    return result


def fraction(name: str, value: object) -> float:
    if not 0 <= (result := number(name, value)) <= 1:
        raise ValueError(f"{name} must be from 0 to 1, not {value}")
    return result


def integer(name: str, value: object, least: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if least is not None and int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return int(value)


def count(name: str, value: object) -> int:
    return integer(name, value, least=1)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be text, not {value!r}")
    if not value.strip():
        raise ValueError(f"{name} must not be empty")
    return value


def function(name: str, value: Any) -> Any:
    if not callable(value):
        raise TypeError(f"{name} must be a function, not {value!r}")
    return value


def optional(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)


def as_array(name: str, value: object) -> NDArray[Any]:
    try:
        return np.asarray(list(value) if isinstance(value, set | frozenset) else value)
    except ValueError:
        raise ValueError(f"{name} must have rows of equal length") from None


def array(name: str, value: object, shape: tuple[int | None, ...] | None = None, finite: bool = True) -> Floats:
    """A float64 copy. `None` in `shape` stands for any length."""
    given = as_array(name, value)
    if given.dtype.kind not in "iuf":
        raise TypeError(f"{name} must hold numbers, not {_brief(value)}")
    if shape is not None and (
        given.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, given.shape, strict=True))
    ):
        wanted = " x ".join("n" if n is None else str(n) for n in shape)
        raise ValueError(
            f"{name} must be {wanted} numbers, but {f'has shape {given.shape}' if given.ndim else f'is just {value}'}"
        )
    if finite and not np.isfinite(given).all():
        where = ", ".join(map(str, np.argwhere(~np.isfinite(given))[0]))
        raise ValueError(f"{name} must be finite, but has NaN or infinity at [{where}]")
    return np.array(given, dtype=np.float64, order="C")


def broadcast(name: str, value: object, shape: tuple[int, ...]) -> Floats:
    given = array(name, value)
    try:
        return np.broadcast_to(given, shape)
    except ValueError:
        raise ValueError(f"{name} must fit shape {shape}, but has shape {given.shape}") from None


def vector(name: str, value: object) -> Floats:
    return array(name, value, (3,))


def tame(name: str, values: Floats) -> None:
    """For positions or velocities that may have been written in place."""
    if not np.abs(values).max(initial=0.0) < FARTHEST:
        where = tuple(np.argwhere(~(np.abs(values) < FARTHEST))[0].tolist())
        found = f"{values[where]:g}" if np.isfinite(values[where]) else "NaN or infinity"
        raise WildInput(f"{name} must be finite and under {FARTHEST:g}, but has {found} at {list(where)}")


def direction(name: str, value: object) -> Floats:
    """A vector, scaled to unit length."""
    result = vector(name, value)
    if not (length := math.hypot(*result)):
        raise ValueError(f"{name} must not be zero")
    return result / length


def indices(name: str, value: object, size: int) -> Ints:
    """Whole numbers from 0 to `size - 1`, in the shape given. Negative ones do not wrap round."""
    given = as_array(name, value)
    if given.size and given.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold whole numbers, not {_brief(value)}")
    if (outside := given[(given < 0) | (given >= size)] if given.size else given).size:
        raise ValueError(f"{name}: index {outside.flat[0]} is out of range; there are {size}")
    return given.astype(np.int64)


def selection(name: str, value: object, size: int) -> Ints:
    """Indices or a mask, as distinct indices in the order given."""
    given = as_array(name, value)
    if given.dtype == np.bool_ and given.ndim:
        if given.size != size:
            raise ValueError(f"{name}: a mask needs {size} entries, not {given.size}")
        return np.flatnonzero(given)
    return distinct(indices(name, given, size).ravel())


def distinct(values: Ints) -> Ints:
    return values[np.sort(np.unique(values, return_index=True)[1])]


def read_only(values: _Array) -> _Array:
    """A view that refuses writes."""
    view = values.view()
    view.flags.writeable = False
    return view


def nearest(word: str, known: Iterable[str]) -> str:
    """The end of a message about a word that is not among those `known`."""
    names = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), names, n=1)
    return f"did you mean {names[close[0]]!r}?" if close else f"the choices are: {', '.join(names.values()) or 'none'}"


def _brief(value: object) -> str:
    shown = repr(value)
    return shown if len(shown) <= 60 else shown[:57] + "..."
