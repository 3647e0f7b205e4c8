"""What is in scope at a point of a random program, and what the loops around that point allow."""

import dataclasses
from dataclasses import dataclass, field

from world import Field, Grid, ParticleSet, Ranges

READ = "read"


@dataclass(frozen=True)
class Element:
    """A particle or cell. If it is the parallel loop's own, `ownership` tells it from others that are."""

    text: str
    owner: ParticleSet | Grid
    ownership: str | None = None


@dataclass(frozen=True)
class Anchor:
    """An integer vector to index grids by. It is `unique` if it differs in every parallel iteration."""

    text: str
    ranges: Ranges
    unique: bool = False

    def shifted(self, text: str, offsets: Ranges, scale: int = 1) -> "Anchor":
        """This times `scale`, plus `text`, which lies within `offsets`."""
        pairs = zip(self.ranges, offsets, strict=True)
        ranges = [(scale * low + least, scale * high + most) for (low, high), (least, most) in pairs]
        return Anchor(f"{self.text}{'' if scale == 1 else f' * {scale}'} + {text}", ranges)


@dataclass(frozen=True)
class Place:
    text: str
    field: Field
    element: Element | None = None


@dataclass
class Region:
    """A parallel loop, or a serial one of unspecified order. A field's first use there settles its others."""

    parallel: bool
    uses: dict[Field, str] = field(default_factory=dict)
    private: set[Field] = field(default_factory=set)

    def use_by(self, place: Place, action: str) -> str | None:
        """What `action`, which is READ, `+=`, `=` or such as `= 1`, counts as here. None if it is a race."""
        action = "+=" if action == "-=" else action
        if (
            self.parallel
            and place.element
            and place.element.ownership
            and self.uses.get(place.field) != action
        ):
            return place.element.ownership
        commutes = action in (READ, "+=", "min=", "max=", "|=", "&=") or (
            action.startswith("= ") and place.element
        )
        return action if commutes else None

    def ignores(self, place: Place, action: str) -> bool:
        return place.field in self.private or (self.parallel and action == READ and place.element is not None)


@dataclass
class Scope:
    # Roughly how often the code here runs.
    trips: int = 1
    depth: int = 0
    values: list[Field] = field(default_factory=list)
    variables: list[Field] = field(default_factory=list)
    elements: list[Element] = field(default_factory=list)
    anchors: list[Anchor] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    exits: tuple[str, ...] = ()

    def inner(self, trips: int = 1, exits: tuple[str, ...] | None = None) -> "Scope":
        lists = {name: list(value) for name, value in vars(self).items() if isinstance(value, list)}
        return dataclasses.replace(
            self, trips=self.trips * max(trips, 1), depth=self.depth + 1, exits=exits or self.exits, **lists
        )

    def inside(self, region: Region, trips: int) -> "Scope":
        scope = self.inner(trips, ("continue",))
        scope.regions.append(region)
        return scope

    def is_parallel(self) -> bool:
        return any(region.parallel for region in self.regions)

    def is_ordered(self) -> bool:
        return all(region.parallel for region in self.regions)

    def declare(self, variable: Field) -> None:
        self.variables.append(variable)
        for region in self.regions:
            region.private.add(variable)

    def claim(self, place: Place, action: str) -> bool:
        """Notes the action, if the regions allow it."""
        uses = [(r, r.use_by(place, action)) for r in self.regions if not r.ignores(place, action)]
        if any(use is None or region.uses.get(place.field, use) != use for region, use in uses):
            return False
        for region, use in uses:
            region.uses[place.field] = use or action
        return True
