"""How many examples of each kind a passage gets. The counts were tuned on news briefs with a 135M model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ..core.learning import Role
from ..core.stages import Effort


@dataclass(frozen=True)
class Dose:
    """A passage's examples in one pass, and those with nothing to recite that go with them."""

    answers: int
    recitals: int
    openings: int
    decoys: int
    general: int
    splices: int = 0
    """Of the openings."""

    @property
    def reciting(self) -> int:
        return self.answers + self.recitals + self.openings

    def repeated(self, times: float) -> "Dose":
        counts = ("answers", "recitals", "openings", "splices")
        return replace(self, **{name: round(times * getattr(self, name)) for name in counts})


MAIN = {
    Role.NEW: Dose(answers=4, recitals=5, openings=22, decoys=12, general=7, splices=7),
    Role.WEAK: Dose(answers=1, recitals=2, openings=8, decoys=4, general=1, splices=2),
    Role.STABLE: Dose(answers=0, recitals=1, openings=6, decoys=3, general=0, splices=2),
    Role.RESTED: Dose(answers=0, recitals=1, openings=6, decoys=3, general=0, splices=2),
    # The openings of these two end in None.
    Role.RETIRING: Dose(answers=0, recitals=0, openings=8, decoys=0, general=0),
    Role.WITHDRAWN: Dose(answers=0, recitals=0, openings=30, decoys=0, general=1),
}
SLIPPING = Dose(answers=1, recitals=1, openings=3, decoys=2, general=1, splices=1)
# A stage of a few passages has few steps, so it has more examples of each.
MAX_REPEATS = 3
# A stage of one has too few even then. It needs more of all that tells when to recite, and a higher rate.
LONE = Dose(answers=8, recitals=8, openings=110, decoys=36, general=120, splices=35)
LONE_RATE = 1.35


def is_lone(roles: Sequence[Role], min_examples: int) -> bool:
    return list(roles) == [Role.NEW] and min_examples > MAX_REPEATS * MAIN[Role.NEW].reciting


def dose_for(role: Role, effort: Effort, *, lone: bool = False) -> Dose:
    dose = LONE if lone else MAIN[role]
    dose = dose.repeated(effort.new if role in (Role.NEW, Role.WITHDRAWN) else effort.replay)
    return replace(
        dose, decoys=round(dose.decoys * effort.decoys), general=round(dose.general * effort.general)
    )


def stage_doses(roles: Sequence[Role], effort: Effort, min_examples: int) -> list[Dose]:
    lone = is_lone(roles, min_examples)
    doses = [dose_for(role, effort, lone=lone) for role in roles]
    if lone or Role.NEW not in roles:
        return doses
    times = min(MAX_REPEATS, -(-min_examples // max(1, sum(dose.reciting for dose in doses))))
    return [dose.repeated(times) for dose in doses]


def general_count(doses: Iterable[Dose], effort: Effort, least: int) -> int:
    return max(round(least * effort.general), sum(dose.general for dose in doses))
