"""Lists of feeds, as feed readers exchange them."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from ..core.errors import SourceError, brief

_NO_PAGES = "siudNoPages"
_BARE_AMPERSAND = re.compile(rb"&(?=[\w ])(?!\w+;)")


def read_opml(file: Path) -> list[tuple[str, bool]]:
    """Each address, and whether its pages may be fetched."""
    try:
        # As people save them: with blank lines before the declaration, and bare ampersands in addresses.
        tidied = _BARE_AMPERSAND.sub(b"&amp;", file.read_bytes().removeprefix(BOM_UTF8).lstrip())
        outlines = ElementTree.fromstring(tidied).iter("outline")
    except (OSError, ElementTree.ParseError, ValueError, LookupError) as error:
        raise SourceError(f"{file} cannot be read as OPML: {brief(error)}") from None
    found = [
        (value.strip(), outline.get(_NO_PAGES) != "true")
        for outline in outlines
        for name, value in outline.items()
        if name.lower() == "xmlurl"
    ]
    if not found:
        raise SourceError(f"{file} lists no feeds; give an OPML file or a feed's http address")
    return found


def opml_text(feeds: Iterable[tuple[str, str, bool]]) -> str:
    """From each feed's name, address and whether its pages may be fetched. It is ASCII, for any terminal."""
    root = ElementTree.Element("opml", version="2.0")
    ElementTree.SubElement(ElementTree.SubElement(root, "head"), "title").text = "siud's feeds"
    body = ElementTree.SubElement(root, "body")
    for name, url, pages in feeds:
        ElementTree.SubElement(
            body, "outline", {} if pages else {_NO_PAGES: "true"}, type="rss", text=name, xmlUrl=url
        )
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root).decode()}'
