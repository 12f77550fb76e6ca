import gzip
import json
import re
from collections import Counter
from statistics import fmean, harmonic_mean

from siud.core.articles import Document
from siud.ingest.markup import page_document
from siud.ingest.pages import is_wall


def shingles(text):
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[start : start + 4]) for start in range(max(1, len(words) - 3)))


def test_real_pages_give_the_article_that_people_marked(data):
    precisions, recalls = [], []
    for row in map(json.loads, (data / "pages/expected.jsonl").read_bytes().splitlines()):
        page = page_document(gzip.decompress((data / "pages" / row["file"]).read_bytes()))
        assert not is_wall(Document(""), page)
        found, marked = shingles(page.text), shingles(row["text"])
        precisions.append((found & marked).total() / found.total())
        recalls.append((found & marked).total() / marked.total())
    f1 = harmonic_mean([fmean(precisions), fmean(recalls)])
    print(f"F1 {f1:.3f} on {len(recalls)} pages")
    assert f1 >= 0.93
