"""`/metrics`: the status in Prometheus's words, read anew at each scrape."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from ..configs.load import read_settings
from ..core.buffer import Health
from ..daemon.access import opened
from ..daemon.advice import needs
from ..daemon.status import DaemonState, read_status
from ..stores import history
from .desk import Desk


def _gauge(name: str, about: str, value: float | None) -> Metric:
    """With no value, it has no sample."""
    return GaugeMetricFamily(f"siud_{name}", about, value)


def _labelled(name: str, about: str, label: str, values: Mapping[str, float]) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"siud_{name}", about, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


class _Reading(Collector):
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def collect(self) -> Iterator[Metric]:
        desk = self._desk
        status = read_status(desk.home, read_settings(desk.home.settings))
        with opened(desk.home) as database:
            counts, promoted = history.stage_counts(database), history.last_promotion(database)

        def since(moment: datetime | None) -> float:
            return max(0.0, (status.now - moment).total_seconds()) if moment else 0.0

        backlog, replay, disk, loaded = status.backlog, status.replay, status.disk, desk.models.loaded
        yield _gauge("needs_person", "Reasons that `siud status --check` gives.", len(needs(status)))
        yield _gauge("daemon_up", "Whether the daemon runs.", status.daemon is DaemonState.RUNNING)
        yield _gauge("paused", "Whether learning is paused.", bool(backlog.paused))
        yield _gauge("stage_running", "Whether a stage runs.", bool(status.step))
        yield _labelled("stages_total", "Stages that have ended, by result.", "result", counts)
        yield _gauge("stage_setbacks", "Stages in a row that were rejected or failed.", status.setbacks)
        yield _gauge(
            "last_promotion_timestamp_seconds",
            "The last promotion.",
            promoted.timestamp() if promoted else None,
        )
        yield _labelled("articles", "Articles by state.", "state", status.articles)
        yield _gauge("queue_passages", "Passages that wait to be learned.", backlog.passages)
        yield _gauge(
            "queue_wait_seconds", "How long the oldest queued article has waited.", since(backlog.since)
        )
        yield _gauge(
            "withdrawn_passages", "Superseded passages still recited.", backlog.withdrawn + backlog.stubborn
        )
        healths = {health.value: getattr(replay, health) for health in Health}
        yield _labelled("buffer_passages", "Learned passages by health.", "health", healths)
        yield _gauge("buffer_ratio", "Stored questions over training examples, in tokens.", replay.ratio)
        failing = {str(feed.id): since(feed.failing_since) for feed in status.feeds}
        yield _labelled("feed_failing_seconds", "How long each feed's polls have failed.", "feed", failing)
        yield _gauge("disk_free_bytes", "Free where the versions are.", disk.free)
        yield _gauge("disk_needed_bytes", "What the next version takes.", disk.needed)
        yield _labelled("serving", "The version in memory.", "version", {loaded.name: 1} if loaded else {})
        yield _gauge(
            "load_failed", "Whether the current version could not be loaded.", bool(desk.models.problem)
        )
        yield _gauge("requests_in_flight", "Requests being answered, or waiting.", desk.busy)
        yield _gauge(
            "batch_widest",
            "The most that this version has batched.",
            loaded.speaker.streams.widest if loaded else None,
        )
        tally = {result: desk.tally[result] for result in ("answered", "refused")}
        yield _labelled("requests_total", "Requests answered, or refused by a full queue.", "result", tally)


def metrics_text(desk: Desk) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Reading(desk))
    return generate_latest(registry)
