"""Kernel arguments: handing many arrays to a kernel at the cost of one.

Numba unpacks every array of every bundle at each call, which takes longer than a small cloth's whole step. Here
that is done once, and kernels read the result from memory. The arrays are kept alive, but must not be resized.
"""

import operator
from collections.abc import Sequence
from functools import cache
from typing import Any, Generic, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.registry import cpu_target
from numba.extending import NativeValue, intrinsic, models, overload, register_model, typeof_impl, unbox

from .jit import OPTIONS, kernel

_Item = TypeVar("_Item")
_WORD = ir.IntType(64)
_PLAIN = (int, float, np.number, np.bool_)  # whose class settles their type
_KNOWN: dict[Any, tuple[Any, Any, int]] = {}  # by signature: a list's class, what fills it, and an item's words


class _ListType(types.Type):
    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"ArgumentList[{item}]")

    @property
    def key(self) -> Any:
        return self.item


class _PackedType(types.NamedTuple):
    """The bundle's own type in all but how it arrives."""

    def __init__(self, plain: Any) -> None:
        super().__init__(plain.types, plain.instance_class)
        self.name = f"Packed{plain.name}"


@register_model(_ListType)
class _ListModel(models.PrimitiveModel):
    """The address of a word that holds the count. The items follow it."""

    def __init__(self, manager: Any, kind: _ListType) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


register_model(_PackedType)(models.TupleModel)


class _Stowed(int):
    """Its value is the address, which is the quickest thing for a kernel to take. A copy is stowed afresh."""

    _numba_type_: Any
    _recipe: tuple[Any, ...]

    def __reduce_ex__(self, _: object) -> tuple[Any, ...]:
        return self._recipe


class ArgumentList(_Stowed, Generic[_Item]):
    """One or more bundles of one type, which kernels can index. `argument_list` makes one."""

    items: list[_Item]

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> _Item:
        return self.items[index]


def argument_list(items: Sequence[_Item], like: _Item | None = None) -> ArgumentList[_Item]:
    """All must hold the same types as the first, or as `like`, which lets the list be empty."""
    if (key := _signature(example := items[0] if like is None else like)) not in _KNOWN:
        _KNOWN[key] = *_class_for(item := numba.typeof(example)), _words_in(item)
    kind, stow, size = _KNOWN[key]
    words = np.zeros(1 + len(items) * size, np.int64)
    words[0] = len(items)
    made: ArgumentList[_Item] = kind(words.ctypes.data)
    vars(made).update(items=list(items), _words=words, _recipe=(argument_list, (list(items), like)))
    for index, each in enumerate(items):
        stow(made, index, each)
    return made


def list_type(item: Any) -> Any:
    """Numba's type of a list of items of that type."""
    return _ListType(item)


def packed(bundle: _Item) -> _Item:
    """A stand-in for a named tuple, with the same fields in Python and in kernels."""
    holder: Any = argument_list([bundle])
    stand_in = _packed_class(type(holder))(holder)  # type: ignore[arg-type]
    vars(stand_in).update(holder[0]._asdict(), _holder=holder, _recipe=(packed, (bundle,)))
    return cast(_Item, stand_in)


def _signature(value: Any) -> Any:
    """Values with the same one have the same type in Numba, whose own `typeof` takes a hundred times as long."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        return value.dtype, value.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable, flags.aligned
    if isinstance(value, tuple):
        return type(value), *map(_signature, value)
    return type(value) if isinstance(value, _PLAIN) else numba.typeof(value)


@cache
def _class_for(item: Any) -> tuple[Any, Any]:
    kind = _ListType(item)
    stow = _stow.compile((kind, types.intp, item)) if hasattr(_stow, "compile") else _stow
    return type("ArgumentList", (ArgumentList,), {"_numba_type_": kind}), stow


@cache
def _packed_class(holder: Any) -> type:
    plain = holder._numba_type_.item
    return type(plain.instance_class.__name__, (_Stowed,), {"_numba_type_": _PackedType(plain)})


typeof_impl.register(_Stowed)(lambda thing, _: thing._numba_type_)


def _words_in(item: Any) -> int:
    context = cpu_target.target_context
    return -(-int(context.get_abi_sizeof(context.get_value_type(item))) // 8)


def _address_of(thing: Any, c: Any) -> Any:
    return c.builder.bitcast(c.pyapi.long_as_voidptr(thing), _WORD.as_pointer())


def _place(context: Any, builder: Any, item: Any, address: Any, index: Any) -> Any:
    return builder.gep(
        builder.bitcast(builder.gep(address, [_WORD(1)]), context.get_value_type(item).as_pointer()), [index]
    )


unbox(_ListType)(lambda _, thing, c: NativeValue(_address_of(thing, c)))
unbox(_PackedType)(
    lambda kind, thing, c: NativeValue(
        c.builder.load(_place(c.context, c.builder, kind, _address_of(thing, c), _WORD(0)))
    )
)


@intrinsic
def _read(_: Any, items: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_place(context, builder, items.item, *values))

    return items.item(items, types.intp), generate


@intrinsic
def _write(_: Any, items: Any, index: Any, item: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _place(context, builder, items.item, *values[:2]))

    return (types.void(items, types.intp, item), generate) if item == items.item else None


@intrinsic
def _count(_: Any, items: Any) -> Any:
    return types.int64(items), lambda context, builder, signature, values: builder.load(values[0])


@overload(operator.getitem, jit_options={**OPTIONS, "forceinline": True})
def _getitem(items, index):  # type: ignore[no-untyped-def]  # Numba wants the two signatures alike
    return (lambda items, index: _read(items, index)) if isinstance(items, _ListType) else None


@overload(len, jit_options=OPTIONS)
def _len(items):  # type: ignore[no-untyped-def]
    return (lambda items: _count(items)) if isinstance(items, _ListType) else None


@kernel
def _stow(items: Any, index: int, item: Any) -> None:
    _write(items, index, item)
