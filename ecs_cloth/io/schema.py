"""A checkpoint's header, in formats 2 and 3. msgspec turns it into JSON and back, and checks it on the way in.

An `ArrayName` is that of a member of the archive.
"""

from __future__ import annotations

from typing import Annotated, Any, Literal, TypeAlias, get_args

import msgspec

Index: TypeAlias = Annotated[int, msgspec.Meta(ge=0)]
ArrayName: TypeAlias = str
Key: TypeAlias = tuple[int | None, str]  # an entity, or None for the whole world, and a column
Setting: TypeAlias = Literal["dt", "substeps", "tolerance", "extra_strain", "gravity", "threads", "debug"]
Series: TypeAlias = Literal["measured", "recorded", "times"]
SETTINGS, SERIES = get_args(Setting), get_args(Series)


class Part(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Tagged(Part, tag_field="is", tag=str.lower):
    """A value that JSON has no form for."""


class Text(Tagged):
    kind: Literal["float", "complex", "path"]
    text: str


class Array(Tagged):
    kind: Literal["writable", "read_only", "scalar", "bytes"]
    name: ArrayName


class Items(Tagged):
    kind: Literal["list", "tuple", "set", "frozenset", "deque", "slice", "range"]
    items: list[Value]
    most: Index | None = None  # of a deque


class Pairs(Tagged):
    kind: Literal["dict", "counter", "ordereddict", "defaultdict"]
    pairs: list[tuple[Value, Value]]
    factory: Literal["int", "float", "list", "set", "dict"] | None = None


class Generator(Tagged):
    kind: Literal["numpy", "legacy", "python"]
    state: Value


class Record(Tagged):
    """A dataclass, a named tuple or an enum: a user's by "module:name", and this package's by one word."""

    name: str
    fields: dict[str, Value]


class Kind(Tagged):
    """A registered component's class."""

    name: str


class Reference(Tagged):
    """To one of the `objects` or `components`, by number; or to the world, its generator, or a store by name."""

    kind: Literal["object", "component", "world", "rng", "store"]
    key: Index | str | None = None


Value: TypeAlias = (
    bool | int | float | str | Text | Array | Items | Pairs | Generator | Record | Kind | Reference | None
)


class Component(Part):
    name: str
    version: int
    fields: dict[str, Value]  # the arguments that make it
    state: dict[str, Value] = msgspec.field(default_factory=dict)  # what its class declares, by the declared names
    attributes: dict[str, Value] = msgspec.field(default_factory=dict)  # what else a user has given it


class Solver(Part):
    id: str
    state: dict[str, Value]


class System(Part):
    id: str
    name: str  # of its class, by which it is found if no system has that id
    priority: int
    state: Value


class Store(Part):
    rows: Index
    columns: dict[str, tuple[ArrayName, ArrayName]]  # values (rows,) or (k, rows); and the default


class Retired(Part):
    """Edges whose events are still owed."""

    cloth: Index  # among the components
    entity: int
    edge_ids: ArrayName
    strains: ArrayName
    frame: int


class History(Part):
    series: dict[Series, list[tuple[Index, list[Key], ArrayName]]]
    channels: list[Key]
    waiting: list[tuple[Key, Value]]


class Checkpoint(Part):
    format: str
    version: int
    notes: dict[str, Any]  # a run's own
    lost: list[str]
    settings: dict[Setting, Value]
    frame: Index
    epoch: tuple[Index, float]  # the frame and time when `dt` was last set
    seeds: dict[str, int]
    random: Value
    last_entity: Index
    plugin_entities: list[int]
    names: dict[int, str]  # deleted entities' too
    entities: dict[int, list[Index]]  # the numbers of each one's components
    cloths: list[int]  # their entities, in order of rows
    components: list[Component]
    solvers: dict[int, Solver]  # by cloth's entity
    systems: list[System]
    removed_systems: list[str]  # ids. Any other default system that the file lacks is newer than it, and stays.
    stores: dict[str, Store]
    retired: list[Retired]
    history: History
    objects: list[Value]  # whatever can change is stored once, however many refer to it
    damage: dict[
        str, str
    ] = {}  # from format 3: the arrays, by edge row, of those of `LASTING_DAMAGE` that are not all 0
