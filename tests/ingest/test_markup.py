"""The text of a fragment of HTML."""

import pytest

from siud.ingest.markup import fragment_text


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("Inflation is <target, the bank said. More.", "Inflation is <target, the bank said. More."),
        ("<b>Why</b> a<b matters &amp; more", "Why a<b matters & more"),
        ("Type <!-- to start a comment.", "Type <!-- to start a comment."),
        ('<p>It was cut off at <a href="http://exam', "It was cut off at"),
        ('See: <iframe src="x"><a href="y">Watch</a></iframe>', "See: Watch"),
        ('One <iframe src="x"> two <b>three</b>.', "One two three."),
        ("<textarea><i>One</i></textarea>", "One"),
        ("One<script>if (a<b) say('<p>two</p>')</script>.", "One."),
    ],
)
def test_the_words_are_kept_and_the_tags_are_not(html, text):
    assert fragment_text(html) == text
