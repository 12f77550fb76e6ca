"""One poll of a home's feeds."""

from siud.configs.schema import IngestSettings
from siud.core.progress import unheard
from siud.daemon.access import opened
from siud.daemon.intake import Intake
from siud.stores import articles, feeds, integrity

TEASER = "The ferry to Corvo Island is back."
FULL = "The ferry to Corvo Island is back after a winter of repairs, the harbour office said on Monday."
MORE = "Crossings leave every two hours; bikes travel free until the end of May, when the fares will rise."


def poll(home, *addresses, pages=True, **settings):
    with opened(home) as database:
        for address in addresses:
            feeds.add_feed(database, address, pages=pages)
    warnings = []
    Intake(home, unheard, warnings.append).poll(IngestSettings(**settings))
    with opened(home) as database:
        assert integrity.problems(database) == []
        return articles.list_articles(database), warnings
