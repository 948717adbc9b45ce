"""Opens a page in headless Chromium, and runs a script of the test's in it."""

import html
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

NARROWEST_WINDOW = 500


def evaluate(page: str, function_body: str, *, dark: bool = False, width: int = 1300) -> Any:
    """Returns what the JavaScript returns, which runs after the page's own."""
    probe = f"<script>top.document.title=JSON.stringify((()=>{{{function_body}}})())</script>"
    page += probe
    if width < NARROWEST_WINDOW:
        page = f'<iframe width="{width}" height="844" srcdoc="{html.escape(page)}"></iframe>'
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "page.html")
        path.write_text(page)
        command = ["chromium", *FLAGS, f"--user-data-dir={folder}", "--dump-dom", path.as_uri()]
        command += ["--no-sandbox"] * (os.geteuid() == 0)
        command += [f"--blink-settings=preferredColorScheme={0 if dark else 1}"]
        command += [f"--window-size={width},900"]
        dom = subprocess.run(
            command, capture_output=True, text=True, timeout=120, check=True
        ).stdout
    title = re.search(r"<title>(.*?)</title>", dom, re.DOTALL)
    assert title, dom
    return json.loads(html.unescape(title[1]))
