"""Open a page in Chromium, and report what it made of it."""

import html
import json
import os
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from tempfile import TemporaryDirectory

import pytest

WIDTHS = (1366, 390)

_PROBE = """<body><pre id="out"></pre>%s<script>
onload = () => out.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(f => {
  const page = f.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const drawn = path => path.getTotalLength() > (path.matches(".dots") ? 0 : 100);
  return {
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    requests: f.contentWindow.performance.getEntriesByType("resource").map(entry => entry.name),
    links: all("[src], [href]").map(e => e.getAttribute("src") || e.getAttribute("href"))
      .filter(link => !/^(#|data:)/.test(link)),
    active: all("script, img, iframe, object, [onerror], [onload]").length,
    plots: all("svg.plot").length,
    drawn: all("svg.plot").filter(plot => plot.getBoundingClientRect().height > 30
      && [...plot.querySelectorAll("path")].some(drawn)).length,
    heading: page.querySelector("h1").textContent,
  };
}));
</script>"""
_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)


def inspect_page(path):
    """For each of `WIDTHS`: overflow, requests, links, active elements, plots and the heading."""
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    frames = "".join(f'<iframe src="/page" width="{w}" height="800"></iframe>' for w in WIDTHS)
    pages = {"/": (_PROBE % frames).encode(), "/page": path.read_bytes()}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in pages else 404)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(pages.get(self.path, b""))

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        TemporaryDirectory(ignore_cleanup_errors=True) as profile,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = [chromium, *_FLAGS.split(), f"--user-data-dir={profile}"]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            command.append("--no-sandbox")
        command.append(f"http://127.0.0.1:{server.server_port}/")
        try:
            dom = subprocess.run(command, capture_output=True, timeout=180, check=True).stdout
        finally:
            server.shutdown()
    return json.loads(html.unescape(re.search('<pre id="out">(.*?)</pre>', dom.decode())[1]))
