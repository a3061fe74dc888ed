"""A loopback proxy in front of a test's own server, which fails in the ways that networks do."""

import contextlib
import http.client
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


def drop(exchange):
    """The request never arrives."""


def lose_reply(exchange):
    exchange.forward().read()


def cut_while_running(started):
    def fault(exchange):
        exchange.send_on()
        started()

    return fault


def cut_after(marker):
    def fault(exchange):
        exchange.relay(exchange.forward(), until=marker)

    return fault


def answer(code, body, **headers):
    def fault(exchange):
        exchange.answer(code, body, headers)

    return fault


def rewrite(change, **headers):
    def fault(exchange):
        response = exchange.forward()
        exchange.answer(response.status, change(json.loads(response.read())), headers)

    return fault


def passes(exchange):
    exchange.relay(exchange.forward())


busy = answer(429, {"status": "refused", "error": "busy: full", "retry": True})


class Proxy(ThreadingHTTPServer):
    """Each request meets the next of `faults`, or passes when there are none left."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.target, self.faults, self.seen = urlsplit(url).netloc, [], []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.key = self.headers.get("Idempotency-Key")
        self.close_connection = True
        self.server.seen.append(self)
        fault = self.server.faults.pop(0) if self.server.faults else passes
        self.upstream = http.client.HTTPConnection(self.server.target)
        with contextlib.closing(self.upstream), contextlib.suppress(ConnectionError):
            fault(self)

    do_GET = do_POST = do_DELETE = serve

    def send_on(self):
        self.upstream.request(self.command, self.path, self.body, dict(self.headers))

    def forward(self):
        self.send_on()
        return self.upstream.getresponse()

    def begin(self, code, headers):
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.send_response_only(code)
        for name, value in {**headers, "Connection": "close"}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def answer(self, code, body, headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.begin(code, {"Content-Length": len(body), **headers})
        self.wfile.write(body)

    def relay(self, response, until=None):
        self.begin(response.status, dict(response.headers))
        while piece := response.read1():
            cut = until is not None and until in piece
            if cut:
                piece = piece[: piece.index(until) + len(until)]
            chunk = b"%x\r\n%s\r\n" % (len(piece), piece)
            self.wfile.write(chunk if response.chunked else piece)
            if cut:
                return
        if response.chunked:
            self.wfile.write(b"0\r\n\r\n")
