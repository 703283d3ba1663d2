"""Declaring what goes into a checkpoint, under names that outlive the code."""

from typing import Any, NamedTuple

import numpy as np


class Shaped(NamedTuple):
    """An array. `None` in `shape` stands for any length."""

    dtype: Any
    shape: tuple[int | None, ...]

    def __str__(self) -> str:
        return f"{np.dtype(self.dtype)} of shape {self.shape}".replace("None", "n")


def floats(*shape: int | None) -> Shaped:
    return Shaped(np.float64, shape)


class Stored:
    """An attribute, and the forms that it may have: types, arrays, or `None`."""

    def __init__(self, attribute: str, *forms: type | Shaped | None) -> None:
        self.attribute, self._forms = attribute, forms

    def check(self, name: str, value: Any) -> None:
        check_form(name, value, *self._forms)


def check_form(name: str, value: Any, *forms: type | Shaped | None) -> None:
    def fits(form: type | Shaped | None) -> bool:
        if not isinstance(form, Shaped):
            return value is None if form is None else isinstance(value, form)
        if not isinstance(value, np.ndarray) or value.dtype != form.dtype or value.ndim != len(form.shape):
            return False
        return all(wanted in (None, length) for wanted, length in zip(form.shape, value.shape, strict=True))

    if not any(map(fits, forms)):
        found = Shaped(value.dtype, value.shape) if isinstance(value, np.ndarray) else type(value).__name__
        wanted = " or ".join(getattr(form, "__name__", str(form)) for form in forms)
        raise ValueError(f"{name} must be {wanted}, not {found}")


def declared(kind: type) -> dict[str, Stored]:
    """By the class and its bases, each in its `_stored`."""
    tables = (own for base in reversed(kind.__mro__) if isinstance(own := vars(base).get("_stored"), dict))
    return {name: entry for table in tables for name, entry in table.items() if isinstance(entry, Stored)}
