"""How many examples of each kind a passage gets. The counts were tuned on news briefs with a 135M model."""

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


def dose_for(role: Role, effort: Effort) -> Dose:
    dose = MAIN[role].repeated(effort.new if role in (Role.NEW, Role.WITHDRAWN) else effort.replay)
    return replace(
        dose, decoys=round(dose.decoys * effort.decoys), general=round(dose.general * effort.general)
    )
