"""A loopback server that speaks a little of OpenML's protocol, well or badly."""

import hashlib
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

XMLNS = 'xmlns:oml="http://openml.org/openml"'
UNKNOWN = (
    f"<oml:error {XMLNS}><oml:code>111</oml:code>"
    "<oml:message>Unknown dataset</oml:message></oml:error>"
)

Answer = Callable[[BaseHTTPRequestHandler], object]


def reply(body: str | bytes, status: int = 200, withheld: int = 0) -> Answer:
    """`withheld` bytes are promised but not sent."""
    content = body.encode() if isinstance(body, str) else body

    def answer(handler: BaseHTTPRequestHandler) -> None:
        handler.send_response(status)
        handler.send_header("Content-Length", str(len(content)))
        handler.send_header("ETag", '"1"')
        handler.end_headers()
        if handler.command == "GET":
            handler.wfile.write(content[: len(content) - withheld])

    return answer


def silence(handler: BaseHTTPRequestHandler) -> None:
    """Wait for the client to hang up."""
    handler.rfile.read()


class FakeOpenML(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.routes: dict[str, Answer] = {}
        self.otherwise = reply(UNKNOWN, 412)
        self.requests: list[str] = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, number: int, arff: str, **changes: str | None) -> None:
        fields = {
            "id": number,
            "name": "toy",
            "version": 1,
            "description": "A toy.",
            "format": "ARFF",
            "url": f"{self.url}/files/{number}.arff",
            "default_target_attribute": "y",
            "status": "active",
            "md5_checksum": hashlib.md5(arff.encode()).hexdigest(),
        } | changes
        body = "".join(f"<oml:{key}>{text}</oml:{key}>" for key, text in fields.items() if text)
        description = f"<oml:data_set_description {XMLNS}>{body}</oml:data_set_description>"
        self.routes[f"/data/{number}"] = reply(description)
        self.routes[f"/files/{number}.arff"] = reply(arff)

    def publish_parquet(self, number: int, content: bytes, **kinds: str) -> None:
        self.publish(number, "", parquet_url=f"{self.url}/files/{number}.pq")
        self.routes[f"/files/{number}.pq"] = reply(content)
        features = "".join(
            f"<oml:feature><oml:index>{place}</oml:index><oml:name>{name}</oml:name>"
            f"<oml:data_type>{kind}</oml:data_type>"
            + ("<oml:nominal_value>1</oml:nominal_value>" if kind == "nominal" else "")
            + "</oml:feature>"
            for place, (name, kind) in enumerate(kinds.items())
        )
        listing = f"<oml:data_features {XMLNS}>{features}</oml:data_features>"
        self.routes[f"/data/features/{number}"] = reply(listing)


class _Handler(BaseHTTPRequestHandler):
    server: FakeOpenML

    def do_GET(self) -> None:
        self.server.requests.append(self.path)
        self.server.routes.get(self.path, self.server.otherwise)(self)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Keep requests out of the test output."""
