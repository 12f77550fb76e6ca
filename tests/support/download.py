"""Fetch the real models that a few tests use, since the tests themselves reach loopback only."""

from siud.configs.load import resolve
from siud.core.learning import Source
from siud.engine.checkpoints import load, pin
from siud.engine.entailment import Entailment
from siud.engine.similarity import BertScore

settings = resolve({"profile": "demo"}, "demo")
load(pin(Source(settings.model)), None)
load(pin(Source(resolve({"profile": "cpu"}, "cpu").model)), None)
BertScore(settings.gate.scorer, settings.gate.scorer_layers)
Entailment(settings.memory.checker)
