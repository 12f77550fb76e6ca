"""The recipes that can be compared, as a user names them."""

from dataclasses import dataclass
from enum import Enum, auto

from ..core.errors import UsageError

DEFAULT = "default"
NAMES = (DEFAULT, "fact", "naive", "fact+naive", "associative")
REPLAYS = ("questions", "text", "none")
PAPER_GENERAL_EXAMPLES, MAX_GENERAL_EXAMPLES = 240, 900


class Form(Enum):
    """How a model's replies are laid out."""

    BASE = auto()
    PLAIN = auto()
    """A trained model's, with no recital."""
    BLOCK = auto()
    PAPER = auto()

    @property
    def recites(self) -> bool:
        return self in (Form.BLOCK, Form.PAPER)


@dataclass(frozen=True)
class Method:
    label: str
    name: str
    general: int = PAPER_GENERAL_EXAMPLES
    replay: str = "questions"

    @property
    def form(self) -> Form:
        return {DEFAULT: Form.BLOCK, "associative": Form.PAPER}.get(self.name, Form.PLAIN)


def method_of(label: str) -> Method:
    """NAME, or for one of the paper's, NAME:general=N,replay=KIND with either option or both."""
    name, _, rest = label.partition(":")
    if name not in NAMES:
        raise UsageError(f"there is no recipe {name}; choose among {', '.join(NAMES)}")
    if rest and name == DEFAULT:
        raise UsageError("the default recipe has no options; change its settings with --set")
    options = dict(option.partition("=")[::2] for option in rest.split(",") if option)
    general = options.pop("general", str(PAPER_GENERAL_EXAMPLES))
    replay = options.pop("replay", "questions")
    if options or replay not in REPLAYS or general not in map(str, range(MAX_GENERAL_EXAMPLES + 1)):
        raise UsageError(
            f"--recipe {label}: its options are general=0 to {MAX_GENERAL_EXAMPLES}, "
            f"and replay={'|'.join(REPLAYS)}"
        )
    return Method(label, name, int(general), replay)
