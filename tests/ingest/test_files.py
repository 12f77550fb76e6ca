import gzip
import json
from collections import Counter
from datetime import UTC, datetime
from unittest.mock import ANY

import pytest
import web

from siud.core.articles import Document
from siud.core.errors import SourceError
from siud.ingest.dates import parse_date
from siud.ingest.files import read_path
from siud.ingest.markup import page_document

MARCH = datetime(2031, 3, 14, tzinfo=UTC)
TEXT = "The café in Tervik reopened on Monday after a fire. Its owner thanked the town for all of its help."
FILES = {
    "a.txt": f"Café reopens\n\n{TEXT[:18]}\n{TEXT[19:]}\n",
    "a.md": f"# Café reopens\n\n{TEXT.replace('Tervik', '[*Tervik*](http://example.org)')}\n",
    "b.md": f'---\ntitle: "Café reopens"\n---\n{TEXT}\n',
    "a.HTML": web.page("Café reopens", TEXT),
    "a.jsonl": json.dumps({"title": "Café reopens", "text": TEXT}, ensure_ascii=False) + "\n\n",
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r")])
def test_every_format_gives_the_same_document_however_it_was_saved(tmp_path, name, encoding, newline):
    (tmp_path / name).write_text(FILES[name], encoding, newline=newline)
    assert list(read_path(tmp_path)) == [Document(TEXT, "Café reopens", item=ANY)]


def test_a_bad_line_is_named_and_costs_only_itself(tmp_path):
    lines = [
        b'{"text": "One.", "id": 7, "published": "14 March 2031", "url": "https://me:pw@example.org/1"}',
        b'{"text": "Tw',
        b'["text"]',
        b'{"title": "No text"}',
        b'{"text": "caf\xe9"}',
        b'{"text": "Six.", "published": "01/02/2031"}',
        b"[" * 100_000,
        b'{"text": "Lone \\ud800surrogate."}',
    ]
    (tmp_path / "news.jsonl").write_bytes(b"\n".join(lines))
    first, *errors, last = read_path(tmp_path / "news.jsonl")
    assert first == Document("One.", None, "https://example.org/1", MARCH, "7", item=ANY)
    assert last.text == "Lone surrogate."
    causes = ["is not JSON", "one JSON object", 'no "text"', "not UTF-8", "ambiguous", "too deeply"]
    for number, (error, cause) in enumerate(zip(errors, causes, strict=True), 2):
        assert f"news.jsonl line {number}" in str(error)
        assert cause in str(error)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("old.txt", "café".encode("latin-1"), "not UTF-8"),
        ("wide.jsonl", '{"text": "a"}\n{"text": "b"}'.encode("utf-16"), "not UTF-8"),
        ("array.jsonl", b'[\n  {"text": "a"}\n]', "one JSON array"),
        ("empty.md", b"\n", "no text"),
        ("paper.pdf", b"%PDF", "not a .txt"),
        ("gone.txt", None, "No such file"),
    ],
)
def test_an_unreadable_file_is_named_with_its_cause(tmp_path, name, content, cause):
    if content:
        (tmp_path / name).write_bytes(content)
    (error,) = read_path(tmp_path / name)
    assert name in str(error)
    assert cause in str(error)


@pytest.mark.parametrize(
    "written",
    [
        "2031-03-14",
        "2031/3/14",
        "20310314",
        "14.03.2031",
        "3/14/2031",
        "March 14, 2031",
        "Fri, 14 Mar 2031 00:00:00 GMT",
        1931212800,
        1931212800000,
    ],
)
def test_date_spellings(written):
    assert parse_date(written) == MARCH


@pytest.mark.parametrize("written", ["03/04/2031", "March 2031", "soon", "99999999999999999999"])
def test_an_unclear_date_is_refused(written):
    with pytest.raises(SourceError, match="YYYY-MM-DD"):
        parse_date(written)


def test_real_pages_give_their_articles(data):
    def shingles(text):
        words = text.split()
        return Counter(zip(*(words[start:] for start in range(4)), strict=False))

    scores = []
    for row in map(json.loads, (data / "pages/expected.jsonl").read_text().splitlines()):
        page = page_document(gzip.decompress((data / "pages" / row["file"]).read_bytes()))
        found, wanted = shingles(page.text), shingles(row["text"])
        scores.append(2 * (found & wanted).total() / (found.total() + wanted.total()))
    assert sum(scores) / len(scores) > 0.9
