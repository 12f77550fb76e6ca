"""The worker's jobs other than a stage."""

from ..core.errors import StoreError, brief
from ..core.learning import Source
from ..core.progress import Listener, begin
from ..engine.checkpoints import count_weights, load_chat, pin
from ..engine.devices import Device
from ..engine.gguf_file import write_gguf
from ..engine.model import open_model
from ..engine.modelfile import modelfile
from ..replay.regenerate import regenerate
from ..stores import versions
from .export import Export
from .plan import Fitness, Salvage


def salvage(order: Salvage, device: Device, listener: Listener) -> dict[int, str]:
    """The passages' texts, from the first version that gives each. Fingerprints make a damaged one safe."""
    texts: dict[int, str] = {}
    for directory in order.versions:
        if not (missing := [old.entry for old in order.passages if old.entry.passage not in texts]):
            break
        tick = begin(listener, f"Regenerating from {directory.name}")
        try:
            with open_model(Source(str(directory)), device, base=False) as model:
                back = regenerate(model, missing, tick, answers=False)
                slipped = [
                    old.entry
                    for old in order.passages
                    if old.entry.passage not in texts and old.entry.passage not in back
                    if directory == order.versions[0] or directory.name == old.seen_in
                ]
                back |= regenerate(model, slipped, tick, answers=False, seed=order.seed) if slipped else {}
        except Exception:
            # A whole version that cannot be run now may run later, and nothing is given up on that account.
            if not versions.damage(directory):
                raise
        else:
            texts |= {passage: one.text for passage, one in back.items()}
    return texts


def try_model(name: str, device: Device, listener: Listener) -> None:
    begin(listener, f"Trying {name}")
    with open_model(pin(Source(name)), device, base=True):
        pass


def to_gguf(order: Export, _: Device, listener: Listener) -> tuple[str]:
    """Returns the Modelfile's text."""
    begin(listener, f"Exporting {order.version.name}")
    chat = load_chat(Source(str(order.version)))
    try:
        write_gguf(order.version, chat, order.kind, f"siud {order.version.name}", order.file)
    except OSError as error:
        raise StoreError(f"{order.file.parent} cannot be written: {brief(error)}") from None
    return (modelfile(chat, order.named),)


def size_up(name: str, device: Device, listener: Listener) -> Fitness:
    begin(listener, f"Looking at {name}")
    return Fitness(count_weights(Source(name)), str(device.working).removeprefix("torch."), device.memory())
