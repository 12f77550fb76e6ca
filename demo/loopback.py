"""An RSS feed on loopback, whose items can be replaced while it is served."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from xml.etree import ElementTree

type Item = dict[str, str]
"""An RSS item's elements, by name."""


def _rss(items: list[Item]) -> bytes:
    root = ElementTree.Element("rss", version="2.0")
    channel = ElementTree.SubElement(root, "channel")
    ElementTree.SubElement(channel, "title").text = "News"
    for item in items:
        element = ElementTree.SubElement(channel, "item")
        for name, value in item.items():
            ElementTree.SubElement(element, name).text = value
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


@contextmanager
def serve_feed(items: list[Item]) -> Iterator[str]:
    """Yields the feed's address. It shows whatever the list holds when it is asked."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "application/rss+xml")
            self.end_headers()
            self.wfile.write(_rss(items))

        def log_message(self, *_: object, **__: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/feed.xml"
        server.shutdown()
