"""A stand-in for the Hugging Face Hub on loopback, whose downloads start and then stall."""

import contextlib
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SIZE, SENT = 30_000_000, 12_000_000


@contextlib.contextmanager
def stalling_hub() -> Iterator[str]:
    """Its address. After the first bytes it drips, so that no read ever times out."""
    closed = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self) -> None:
            self.send_response(200)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", f'"{"1" * 64}"')
            self.send_header("Content-Length", str(SIZE))
            self.end_headers()

        def do_GET(self) -> None:
            if "/resolve/" not in self.path or closed.is_set():
                return self.send_error(404)
            self.do_HEAD()
            with contextlib.suppress(OSError):
                self.wfile.write(bytes(SENT))
                while not closed.wait(1):
                    self.wfile.write(bytes(1))
                self.wfile.write(bytes(SIZE))  # the rest, or the client would try again and again
            return None

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            closed.set()
            server.shutdown()
