"""Every setting, with its range. docs/settings.md describes them; the profiles choose among them."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from .hours import parse_hours


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class IngestSettings(_Section):
    timeout_seconds: float = Field(default=30, gt=0, le=600)
    keep_unlearned_days: int = Field(default=30, ge=0, le=36500)
    max_queued: int = Field(default=5000, ge=1, le=10**9)


class ScheduleSettings(_Section):
    poll_minutes: float = Field(default=30, gt=0, le=10080)
    min_passages: int | None = Field(default=None, ge=1)
    max_wait_hours: float = Field(default=6, ge=0, le=8760)
    retry_minutes: float = Field(default=5, ge=0, le=360)
    hours: str | None = None

    @field_validator("hours")
    @classmethod
    def _hours_are_readable(cls, written: str | None) -> str | None:
        if written is not None:
            parse_hours(written)
        return written


class StageSettings(_Section):
    passages: int = Field(default=64, ge=1)


class StorageSettings(_Section):
    keep_versions: int = Field(default=3, ge=2)


class HookSettings(_Section):
    after_promotion: str | None = Field(default=None, pattern=r"^[^\x00]*$")
    after_rejection: str | None = Field(default=None, pattern=r"^[^\x00]*$")
    timeout_seconds: float = Field(default=600, gt=0, le=86400)


class TrainSettings(_Section):
    rank: int = Field(default=32, ge=1, le=512)
    learning_rate: float | None = Field(default=None, gt=0, le=1)
    step_tokens: int = Field(default=512, ge=64)
    min_examples: int = Field(default=200, ge=2, le=1000)
    margin: float = Field(default=0.6, gt=0.5, lt=1)
    max_rounds: int = Field(default=20, ge=0)
    corrections: Literal["retrain", "dpo"] = "retrain"


class ReplaySettings(_Section):
    passages: int = Field(default=512, ge=1)
    keep_text_stages: int = Field(default=2, ge=0, le=1_000_000)


class GateSettings(_Section):
    min_gain: float = Field(default=0.1, ge=-1, le=1)
    min_learned: float = Field(default=0.5, ge=0, le=1)
    min_grounded: float = Field(default=0.6, ge=0, le=1)
    max_drop: float = Field(default=0.05, ge=0, le=1)
    min_regenerated: float = Field(default=0.9, ge=0, le=1)
    max_false_recall: float = Field(default=0.08, ge=0, le=1)
    max_general_drop: float = Field(default=0.2, ge=0, le=1)
    min_agreement: float = Field(default=0.2, ge=-1, le=1)
    max_drift: float = Field(default=0.5, ge=0)
    must_hold: str | None = Field(default=None, min_length=1)
    scorer: str = Field(default="FacebookAI/roberta-base", min_length=1)
    scorer_layers: int = Field(default=10, ge=1)


class ServeSettings(_Section):
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8470, ge=0, le=65535)
    api_key: str | None = Field(default=None, pattern=r"^[!-~]+$")
    names: tuple[str, ...] = ()
    batch: int = Field(default=8, ge=1, le=256)
    queue: int = Field(default=32, ge=0, le=1024)
    prompt_tokens: int = Field(default=4096, ge=16, le=32768)


class ExportSettings(_Section):
    gguf: Literal["f16", "q8_0"] | None = None


_NLI = "cross-encoder/nli-deberta-v3-small"


class MemorySettings(_Section):
    checker: str = Field(default=_NLI, min_length=1)
    idle_minutes: float = Field(default=10, gt=0, le=10080)


class BenchSettings(_Section):
    consistency: str = Field(default=_NLI, min_length=1)
    embedder: str = Field(default="sentence-transformers/all-MiniLM-L6-v2", min_length=1)
    judge: str | None = Field(default=None, pattern=r"^https?://\S+$")
    judge_model: str = "default"


class ClusterSettings(_Section):
    processes: int = Field(default=1, ge=1)
    hosts: int = Field(default=1, ge=1)
    address: str | None = Field(default=None, pattern=r"^\S+:\d+$")


class Settings(_Section):
    profile: Literal["demo", "cpu", "gpu", "tpu"]
    model: str = Field(min_length=1)
    device: Literal["cpu", "cuda", "tpu", "xla-cpu"]
    seed: int = Field(default=0, ge=0, lt=2**31)
    ingest: IngestSettings = IngestSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    stage: StageSettings = StageSettings()
    train: TrainSettings = TrainSettings()
    replay: ReplaySettings = ReplaySettings()
    gate: GateSettings = GateSettings()
    storage: StorageSettings = StorageSettings()
    hooks: HookSettings = HookSettings()
    serve: ServeSettings = ServeSettings()
    export: ExportSettings = ExportSettings()
    memory: MemorySettings = MemorySettings()
    bench: BenchSettings = BenchSettings()
    cluster: ClusterSettings = ClusterSettings()

    def alone(self) -> Self:
        """For a job that one process does, with no other host."""
        return self.model_copy(update={"cluster": ClusterSettings()})

    def on_cpu(self) -> Self:
        return self.model_copy(update={"device": "cpu"})

    def of_learning(self) -> dict[str, object]:
        """Those that bear on a stage's result. They are published, and a hook may hold a password."""
        return self.model_dump(
            exclude={"ingest", "schedule", "storage", "hooks", "serve", "export", "memory", "bench"}
        )

    @model_validator(mode="after")
    def _replay_keeps_up(self) -> Self:
        if self.replay.passages < self.stage.passages:
            raise ValueError(
                f"replay.passages is {self.replay.passages}, under stage.passages; raise it, or each stage "
                "would retire some of what the last one learned"
            )
        return self

    @model_validator(mode="after")
    def _cluster_is_possible(self) -> Self:
        if self.cluster.hosts > 1 and not self.cluster.address:
            raise ValueError("cluster.hosts is over 1, so cluster.address must give this host as HOST:PORT")
        if self.device in ("tpu", "xla-cpu") and self.cluster.hosts * self.cluster.processes > 1:
            raise ValueError(
                "one process drives all of a TPU's chips; remove cluster.processes and cluster.hosts"
            )
        return self
