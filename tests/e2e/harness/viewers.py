"""Opens our files in others' viewers, in headless Chromium, and asks them what they found."""

import json
import os
import subprocess
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from harness.browser import FLAGS
from rig.host import CACHE

TIMEOUT_S = 120

# A viewer looks for helpers and updates elsewhere. This keeps it to our server.
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:"

# The image holds the page's load event back, and with it Chromium's exit, until the answer is in.
PAGE = """
<body style="margin:0"><iframe style="border:0;width:100vw;height:99vh"></iframe>
<img src="/hold" hidden><script>
const frame = document.querySelector("iframe");
const until = async (ready) => { while (!ready()) await new Promise((go) => setTimeout(go, 100)); };
(async () => { SCRIPT })().catch(String).then((answer) => fetch("/answer", {
  method: "POST",
  body: JSON.stringify(answer, (key, value) => typeof value === "bigint" ? Number(value) : value),
}));
</script>
"""

PERFETTO = """
frame.src = `/index.html#!/?url=${location.origin}/trace.json`;
await until(() => frame.contentWindow.app?.trace);
const answers = [];
for (const sql of QUERIES) {
  const result = await frame.contentWindow.app.trace.engine.query(sql), rows = [];
  for (const row = result.iter({}); row.valid(); row.next())
    rows.push(result.columns().map((name) => row.get(name)));
  answers.push(rows);
}
return answers;
"""

SPEEDSCOPE = """
frame.src = `/index.html#view=sandwich&profileURL=${location.origin}/stacks.folded`;
const rows = () => [...frame.contentDocument.querySelectorAll("tr:has(td)")];
await until(() => rows().length > 1);
return rows().map((row) => [...row.cells].map((cell) => cell.textContent));
"""


def perfetto(timeline: str, *queries: str) -> list[list[list[Any]]]:
    """The rows that each SQL query gives."""
    script = PERFETTO.replace("QUERIES", json.dumps(queries))
    return ask(CACHE / "perfetto", script, {"/trace.json": timeline})


def speedscope(folded: str) -> list[list[str]]:
    """The first rows of its table of functions: total, self and name."""
    return ask(CACHE / "speedscope", SPEEDSCOPE, {"/stacks.folded": folded})


def ask(viewer: Path, script: str, files: dict[str, str]) -> list[Any]:
    pages = {"/": PAGE.replace("SCRIPT", script), **files}
    answers: list[Any] = []
    answered = threading.Event()

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *args: Any) -> None:
            super().__init__(*args, directory=str(viewer))

        def end_headers(self) -> None:
            self.send_header("Content-Security-Policy", POLICY)
            super().end_headers()

        def reply(self, text: str) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(text.encode())

        def do_GET(self) -> None:  # noqa: N802
            if self.path == "/hold":
                answered.wait(TIMEOUT_S)
                self.reply("")
            elif self.path in pages:
                self.reply(pages[self.path])
            else:
                super().do_GET()

        def do_POST(self) -> None:  # noqa: N802
            answers.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.reply("")
            answered.set()

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = ["chromium", *FLAGS, f"--user-data-dir={folder}", "--dump-dom"]
        command += ["--enable-unsafe-swiftshader"]  # WebGL without a GPU
        command += ["--no-sandbox"] * (os.geteuid() == 0)
        command += [f"http://127.0.0.1:{server.server_port}/"]
        try:
            subprocess.run(command, capture_output=True, timeout=2 * TIMEOUT_S, check=True)
        finally:
            server.shutdown()
    assert answers, f"{viewer.name} did not load the file"
    assert isinstance(answers[0], list), answers[0]
    return answers[0]
