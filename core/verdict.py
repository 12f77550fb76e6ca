"""The gate's decision, and the reasons for it."""

from dataclasses import dataclass
from enum import StrEnum


class Aspect(StrEnum):
    WHOLE = "whole"
    LEARNED = "learned"
    KEPT = "kept"
    GENERAL = "general"


@dataclass(frozen=True)
class Check:
    aspect: Aspect
    name: str
    value: float | None
    """None if it could not be measured, which is never a pass."""
    threshold: float
    at_least: bool
    """Whether the value must be at least the threshold, or at most."""
    sentence: str

    @property
    def passed(self) -> bool:
        if self.value is None:
            return False
        return self.value >= self.threshold if self.at_least else self.value <= self.threshold


class Fate(StrEnum):
    LEARNED = "learned"
    MISSED = "missed"
    FORGOTTEN = "forgotten"


@dataclass(frozen=True)
class Sample:
    """One of the gate's questions, to show a person what a candidate learned or forgot."""

    fate: Fate
    question: str
    answer: str
    wrong: str | None = None
    """How the wrong answer began: the parent's if it is learned, and otherwise the candidate's."""


@dataclass(frozen=True)
class Verdict:
    checks: tuple[Check, ...]

    def holds(self, aspect: Aspect) -> bool:
        own = [check for check in self.checks if check.aspect is aspect]
        return bool(own) and all(check.passed for check in own)

    @property
    def passed(self) -> bool:
        """A first stage has nothing to keep; learning and general ability need evidence."""
        measured = self.holds(Aspect.LEARNED) and self.holds(Aspect.GENERAL)
        return measured and not self.failures

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if not check.passed]

    def as_json(self) -> dict[str, object]:
        checks = [{**vars(check), "passed": check.passed} for check in self.checks]
        return {"passed": self.passed, "checks": checks}
