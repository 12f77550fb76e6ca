"""A web site on loopback, and feeds for it to serve."""

import threading
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.sax.saxutils import escape


class Site:
    def __init__(self, port):
        self.root = f"http://127.0.0.1:{port}"
        self.routes = {}
        self.requested = []
        self.unchanged = 0

    def put(self, path, body, kind="text/html; charset=utf-8", status=200, **headers):
        """`body` is text, bytes, or a function that writes to the connection."""
        self.routes[path] = (
            status,
            {"Content-Type": kind, **headers},
            body.encode() if isinstance(body, str) else body,
        )
        return self.root + path

    def feed(self, *items, path="/feed.xml", **headers):
        return self.put(path, rss(*items), "application/rss+xml", **headers)

    @property
    def paths(self):
        return [path for path, _ in self.requested]


def rss(*items):
    tags = ("".join(f"<{tag}>{escape(value)}</{tag}>" for tag, value in item.items()) for item in items)
    body = "".join(f"<item>{item}</item>" for item in tags)
    return f'<?xml version="1.0" encoding="utf-8"?><rss version="2.0"><channel>{body}</channel></rss>'


def page(title, *paragraphs):
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    return (
        f"<html><head><title>{title}</title></head><body><nav><a href='/'>Home</a></nav>"
        f"<article><h1>{title}</h1>{body}</article><footer>All rights reserved.</footer></body></html>"
    )


def not_modified(asked, own):
    if "If-None-Match" in asked:
        return asked["If-None-Match"] == own.get("ETag")
    if "If-Modified-Since" in asked and "Last-Modified" in own:
        return parsedate_to_datetime(own["Last-Modified"]) <= parsedate_to_datetime(
            asked["If-Modified-Since"]
        )
    return False


@contextmanager
def serving():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.requested.append((self.path, self.headers.get("Authorization")))
            status, headers, body = site.routes.get(self.path.partition("?")[0], (404, {}, b""))
            with suppress(ConnectionError):
                if callable(body):
                    body(self.wfile)
                    return
                if not_modified(self.headers, headers):
                    status, body, site.unchanged = 304, b"", site.unchanged + 1
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        site = Site(server.server_port)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield site
        server.shutdown()
