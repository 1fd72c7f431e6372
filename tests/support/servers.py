"""A web server on 127.0.0.1 for archives."""

import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(folder, broken_answers=0):
    """Yield the address and the list of requests. The first few answers stop halfway."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

        def log_request(self, *_):
            requests.append(self.path)

        def copyfile(self, source, destination):
            content = source.read()
            destination.write(content[: len(content) // 2] if len(requests) <= broken_answers else content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
