"""Serves the API under /api and git beside it, counts requests, and injects faults."""

import base64
import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.standin import git_data, graphql, rest  # noqa: F401  # git_data adds routes
from tests.standin.state import Refusal


@dataclass
class Exchange:
    verb: str
    path: str
    query: dict
    body: object
    is_write: bool
    headers: dict
    template: str = ""
    status: int = 0
    answer: object = None

    @property
    def points(self):
        """What it costs of GraphQL's quota."""
        return graphql.points(**self.body) if self.path == "/api/graphql" else 0


@dataclass
class Fault:
    """Strikes `times` of the requests whose "VERB path" matches, after letting `skip` of them pass.

    Kinds: before and after (a 5xx, before or after the request takes effect), drop (no answer, after),
    limit (a rate limit of `seconds`), refuse (403), empty (a 200 without a body),
    hang up (a push gets no status, and takes no effect), and call (runs `action` after it, and answers as usual).
    """

    kind: str
    pattern: str = ""
    only_writes: bool = True
    skip: int = 0
    times: int = 1
    seconds: int = 0
    action: Callable | None = None
    status: int = 502  # of before and after
    headers: dict | tuple = ()
    struck: int = 0

    def strikes(self, exchange):
        if (self.only_writes and not exchange.is_write) or not re.search(
            self.pattern, f"{exchange.verb} {exchange.path}"
        ):
            return False
        self.skip -= 1
        is_due = self.skip < 0 and self.struck < self.times
        self.struck += is_due
        return is_due


class LocalServer(ThreadingHTTPServer):
    """On a free port of this machine alone."""

    request_queue_size = 64

    def __init__(self, handler, port=0):
        super().__init__(("127.0.0.1", port), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *args):
        self.shutdown()
        super().__exit__(*args)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # tests kill clients on purpose
            super().handle_error(request, client_address)


class Server(LocalServer):
    def __init__(self, hub, port=0, handler=None):
        self.hub, self.log, self.faults, self.git_log = hub, [], [], []
        super().__init__(handler or _Handler, port)
        hub.url = self.url

    @property
    def points(self):
        return sum(exchange.points for exchange in self.log)

    @property
    def writes(self):
        return [exchange for exchange in self.log + self.git_log if exchange.is_write]


class Responder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.respond()

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def content(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def send(self, status, content, headers=()):
        if not isinstance(content, bytes):
            content, headers = (
                b"" if status == 204 else json.dumps(content).encode(),
                {"Content-Type": "application/json", **dict(headers)},
            )
        self.send_response(status)
        for name, value in {**dict(headers), "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)


class ForgeHandler(Responder):
    """Git, the log and the faults. A forge adds `api`, `git_target`, `may_push` and the wording of its refusals."""

    def respond(self):
        server, url, content = self.server, urlsplit(self.path), self.content()
        is_api = url.path.startswith("/api/")
        user = server.hub.tokens.get(self.token())
        if not is_api and "git-receive-pack" in self.path and not user:
            return self.send(401, b"", {"WWW-Authenticate": 'Basic realm="git"'})
        body = self.parsed(content) if is_api and content else None
        if url.path == "/api/graphql":
            is_write = body["query"].startswith("mutation")
        else:
            is_write = self.command != "GET" and (is_api or url.path.endswith("git-receive-pack"))
        exchange = Exchange(
            self.command,
            url.path.removeprefix(self.api_root),
            dict(parse_qsl(url.query)),
            body,
            is_write,
            dict(self.headers),
        )
        with server.hub.lock:
            (server.log if is_api else server.git_log).append(exchange)
            fault = next((fault for fault in server.faults if fault.strikes(exchange)), Fault("none"))
        if fault.kind == "limit":
            status, message = self.rate_limit
            return self.send(status if is_api else 429, {"message": message}, {"Retry-After": fault.seconds})
        if fault.kind == "empty":
            return self.send(200, b"")
        if fault.kind == "hang up":
            return self.send(200, b"0009\x0100000000", {"Content-Type": "application/x-git-receive-pack-result"})
        if fault.kind == "refuse":
            return self.send(403, {"message": self.refusal})
        answer = (
            None if fault.kind == "before" else self._api(exchange, user) if is_api else self.git(url, content, user)
        )
        if fault.action:
            fault.action()
        if fault.kind == "drop":
            self.close_connection = True
            return None
        if fault.kind in ("before", "after"):
            return self.send(fault.status, {"message": HTTPStatus(fault.status).phrase}, fault.headers)
        return self.send(*answer)

    def token(self):
        scheme, _, secret = self.headers.get("Authorization", "").partition(" ")
        return base64.b64decode(secret).decode().partition(":")[2] if scheme.lower() == "basic" else secret

    def parsed(self, content):
        return json.loads(content)

    def git(self, url, content, user, config=()):
        name, rest_of_path = self.git_target(url.path)
        repo = self.server.hub.find(name)
        if not repo or ("git-receive-pack" in self.path and not self.may_push(repo, user)):
            return 403 if repo else 404, b"Permission denied"
        env = os.environ | {
            "GIT_PROJECT_ROOT": str(self.server.hub.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": f"/{repo.path.relative_to(self.server.hub.root).as_posix()}{rest_of_path}",
            "QUERY_STRING": url.query,
        }
        output = subprocess.run(
            ["git", *config, "http-backend"], input=content, env=env, capture_output=True, check=False
        ).stdout
        head, _, answer = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), answer, headers


class _Handler(ForgeHandler):
    api_root = "/api/v3"
    rate_limit = 403, "You have exceeded a secondary rate limit."
    refusal = "Resource not accessible by integration"

    def git_target(self, path):
        return re.fullmatch(r"/([^/]*/?[^/]*?)(?:\.git)?(/.*)?", path).groups("")

    def may_push(self, repo, user):
        return _may_write(repo, user)

    def _api(self, exchange, user):
        headers = {}
        try:
            with self.server.hub.lock:
                if not user:
                    raise Refusal(401, "Bad credentials")
                is_paid = self._charge(exchange, headers)
                if exchange.path == "/api/graphql":
                    exchange.status, exchange.answer = self._graphql(exchange, user, is_paid)
                elif not is_paid:
                    raise Refusal(403, "API rate limit exceeded")
                elif exchange.path == "/user":
                    if user.endswith("[bot]"):
                        raise Refusal(403, "Resource not accessible by integration")
                    exchange.template, exchange.status, exchange.answer = "/user", 200, {"login": user}
                else:
                    self._rest(exchange, user, headers)
        except Refusal as refusal:
            exchange.status, exchange.answer = refusal.status, refusal.body
            headers |= {"Location": f"{self.server.url}/api/v3{refusal.location}"} if refusal.location else {}
        return exchange.status, exchange.answer, headers

    def _charge(self, exchange, headers):
        """Whether anything was left of the request's quota."""
        quotas, name = self.server.hub.quotas, "graphql" if exchange.path == "/api/graphql" else "core"
        if name not in quotas:
            return True
        before = quotas[name]
        quotas[name] = max(0, before - (exchange.points or 1))
        told = {"limit": 1000, "remaining": quotas[name], "reset": int(time.time()) + 2400, "resource": name}
        headers |= {f"x-ratelimit-{key}": value for key, value in told.items()}
        return before > 0

    def _graphql(self, exchange, user, is_paid):
        if not is_paid:
            return 200, {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}
        if overload := self.server.hub.overload(exchange.body["query"]):
            return graphql.OVERLOADS[overload]
        return 200, graphql.answer(self.server.hub, user, **exchange.body)

    def _rest(self, exchange, user, headers):
        for verb, template, pattern, function, status, key in rest.ROUTES:
            if verb == exchange.verb and (found := pattern.fullmatch(exchange.path)):
                arguments = list(map(unquote, found.groups()))
                name = "/".join(arguments[:2]) or re.search(r"repo:(\S+)", exchange.query["q"])[1]
                if not (repo := self.server.hub.find(name)):
                    break
                if name != repo.name and arguments:
                    moved = self.path.removeprefix("/api/v3").replace(name, repo.name, 1)
                    raise Refusal(301 if verb == "GET" else 307, "Moved Permanently", location=moved)
                exchange.template = template
                if exchange.is_write and not _may_write(repo, user) and not template.endswith(("/pulls", "/comments")):
                    raise Refusal(403, "Resource not accessible by personal access token")
                answer = function(rest.Call(repo, user, exchange.query, exchange.body), *arguments[2:])
                if verb == "GET" and isinstance(answer, list):
                    size, page = (
                        min(int(exchange.query.get("per_page", 30)), repo.page_size),
                        int(exchange.query.get("page", 1)),
                    )
                    if len(answer) > size * page:
                        query = urlencode(exchange.query | {"page": page + 1})
                        headers["Link"] = f'<{self.server.url}/api/v3{exchange.path}?{query}>; rel="next"'
                    items = answer[size * (page - 1) : size * page]
                    answer = {key: items, "total_count": len(answer)} if key else items
                exchange.status, exchange.answer = status, answer
                return
        raise Refusal(404, "Not Found")


def _may_write(repo, user):
    return user.endswith("[bot]") or repo.permissions.get(user) in ("admin", "write")
