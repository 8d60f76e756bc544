"""Requests to a server's API, with bounded waits. A POST that may have happened is never repeated."""

import logging
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin

from backportbot import __version__
from backportbot.config import Network
from backportbot.dialects import Dialect
from backportbot.errors import ForgeError, RateLimitError, Refused
from backportbot.forge.retrying import Retrier, tolerating

if TYPE_CHECKING:
    from requests import PreparedRequest, Response, Session

log = logging.getLogger(__name__)
PAGE = 50  # the most that a server gives by default
_MOST_REDIRECTS = 3
_REFUSALS = (400, 403, 404, 405, 409, 410, 412, 413, 422, 423)
_CURES = {
    r"^(403|423) .*\blocked\b": ("locked", "The conversation is locked."),
    "^401": ("bad_token", "The token is wrong or has expired. {token_cure}"),
    "^403": (
        "no_permission",
        "The token's account needs write access, and the token the scopes write:repository, write:issue and read:user.",
    ),
    "^404": ("not_found", "Check the number and the repository's name, and that the token can see it."),
    "^5": ("forge_unavailable", "Run again; the next run completes what is missing."),
}


class Transport:
    def __init__(self, credentials: Callable[[], tuple[str, str]], settings: Network, dialect: Dialect) -> None:
        """`credentials` gives the API's URL and the token, at the first request."""
        self.dialect = dialect
        self.authors: set[str] = set()  # of what this run created
        self._credentials, self._settings = credentials, settings
        self._retrier = Retrier(dialect.name, settings.max_wait)
        self._current_names: dict[str, str] = {}

    def close(self) -> None:
        if "_session" in vars(self):
            self._session.close()

    def get(self, path: str, **parameters: Any) -> Any:
        return self._data(self._send("GET", path, parameters))

    def total(self, path: str, **parameters: Any) -> int | None:
        """The length of a list, where the server tells it."""
        return _total(self._send("GET", path, parameters | {"limit": 1, "page": 1}))

    def pages(self, path: str, key: str | None = None, **parameters: Any) -> Iterator[Any]:
        """The items of a list, only as far as they are read. Some lists have no links, and some are never divided."""
        before, seen = None, 0
        for page in count(1):
            answer = self._send("GET", path, parameters | {"limit": PAGE, "page": page})
            data = self._data(answer)
            items = (data[key] if key and data else data) or []
            if not items or items == before:
                return
            yield from items
            before, seen = items, seen + len(items)
            if not ("next" in answer.links or seen < (_total(answer) or 0) or len(items) == PAGE):
                return

    def write(self, verb: str, path: str, body: Any = None) -> Any:
        answer = self._send(verb, path, {}, body)
        return self._data(answer) if answer.content else None

    def is_same(self, one: str, other: str) -> bool:
        """Whether two names are of one repository. Only names that differ cost a request."""
        if one.casefold() == other.casefold():
            return True
        return bool(one and other) and self._current_name(one) == self._current_name(other)

    def _current_name(self, name: str) -> str:
        name = name.casefold()
        if name not in self._current_names:
            current = name
            with tolerating(403, 404):
                current = self.get(f"/repos/{name}")["full_name"].casefold()
            self._current_names[name] = current
        return self._current_names[name]

    @cached_property
    def _session(self) -> "Session":
        from requests import Session  # slow to import, and many runs ask nothing

        session = Session()
        session.headers["User-Agent"] = f"backportbot/{__version__}"
        session.auth = self._authorise  # a plain header would give way to ~/.netrc
        return session

    def _authorise(self, request: "PreparedRequest") -> "PreparedRequest":
        request.headers["Authorization"] = f"token {self._credentials()[1]}"
        return request

    def _send(self, verb: str, path: str, parameters: dict[str, Any], body: Any = None) -> "Response":
        return self._retrier.call(lambda: self._attempt(verb, path, parameters, body), is_safe=verb != "POST")

    def _attempt(self, verb: str, path: str, parameters: dict[str, Any], body: Any) -> "Response":
        api = self._credentials()[0]
        answer = self._send_once(verb, f"{api}{path}", parameters, body)
        for _ in range(_MOST_REDIRECTS):
            if not answer.is_redirect:
                break
            # A renamed repository's. requests would follow it with a GET, and to any server.
            url = urljoin(answer.url, answer.headers["Location"])
            if not url.casefold().startswith(f"{api}/".casefold()):
                raise ForgeError("moved", f"{verb} {path} leads away from {api}. Check the server's URL.", 301)
            answer = self._send_once(verb, url, {}, body)
        if answer.status_code == 429:
            asked = answer.headers.get("Retry-After", "")
            raise RateLimitError(self.dialect.name, int(asked) if asked.isdecimal() else 60)
        if answer.status_code >= 300:
            raise self._error(f"{verb} {path}", answer)
        return answer

    def _send_once(self, verb: str, url: str, parameters: dict[str, Any], body: Any) -> "Response":
        from requests import RequestException

        log.debug("%s %s %s", verb, url, parameters or "")
        try:
            return self._session.request(
                verb, url, params=parameters, json=body, timeout=self._settings.timeout, allow_redirects=False
            )
        except RequestException as error:
            cure = "Check the network and the server's URL, and run again."
            raise ForgeError("network", f"No answer to {verb} {url} ({type(error).__name__}). {cure}") from None

    def _data(self, answer: "Response") -> Any:
        if answer.status_code == 204:
            return None
        try:
            return answer.json()
        except ValueError:
            cure = f"Check that the server is {self.dialect.name}, and run again."
            raise ForgeError("forge_unavailable", f"The answer from {answer.url} was not JSON. {cure}") from None

    def _error(self, request: str, answer: "Response") -> ForgeError:
        said = f"{answer.status_code} {_complaint(answer)}".strip().rstrip(".")
        code, cure = next((known for pattern, known in _CURES.items() if re.search(pattern, said)), ("refused", ""))
        cure = cure.format(token_cure=self.dialect.token_cure)
        kind = Refused if answer.status_code in _REFUSALS else ForgeError
        return kind(code, f"{self.dialect.name} answered {request} with {said}. {cure}".strip(), answer.status_code)


def _total(answer: "Response") -> int | None:
    told = answer.headers.get("X-Total-Count", "")
    return int(told) if told.isdecimal() else None


def _complaint(answer: "Response") -> str:
    try:
        data = answer.json()
    except ValueError:
        return ""
    return str(data.get("message") or "").strip() if isinstance(data, dict) else ""
