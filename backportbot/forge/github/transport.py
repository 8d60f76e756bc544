"""Requests through PyGithub, with bounded waits. A POST that may have happened is never repeated."""

import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from backportbot import __version__
from backportbot.config import Network
from backportbot.errors import ForgeError, RateLimitError, Refused
from backportbot.forge.retrying import repeated, tolerating

if TYPE_CHECKING:
    from github import GithubException
    from github.Requester import Requester

log = logging.getLogger(__name__)
# The next version drops merge_commit_sha.
API_VERSION = "2022-11-28"
_RATE_LIMITS = ("RATE_LIMITED", "RATE_LIMIT")
_CURES = {
    "not permitted to create": (
        "actions_cannot_open_pulls",
        'Turn on "Allow GitHub Actions to create and approve pull requests" under Settings, Actions, General.',
    ),
    r"^403 .*\blocked\b": ("locked", "The conversation is locked."),
    "^410": ("gone", ""),
    r"^403 .*(created over|ran too many|re-?run|retry)": ("refused", ""),
    "^401": ("bad_token", "The token is wrong or has expired. Set GITHUB_TOKEN, or run `gh auth login`."),
    "^403": (
        "no_permission",
        "The token needs write access to contents, pull requests and issues. On `pull_request` events from forks "
        "it is read-only: use the workflows that `backportbot init` writes.",
    ),
    "^404": ("not_found", "Check the number and the repository's name, and that the token can see it."),
    "^5": ("github_unavailable", "Run again; the next run completes what is missing."),
}


class _GraphqlQuotaSpent(RateLimitError):
    """REST's quota is apart from it."""


class Transport:
    def __init__(self, credentials: Callable[[], tuple[str, str]], settings: Network) -> None:
        """`credentials` gives the API's URL and the token, at the first request."""
        self.authors: set[str] = set()  # of what this run created
        self._credentials = credentials
        self._max_wait, self._timeout = settings.max_wait, settings.timeout
        self._exhausted: RateLimitError | None = None
        self._is_graphql_spent = False
        self._shares_left: dict[str, float] = {}  # of the hour's quotas, by their names
        self.current_names: dict[str, str] = {}  # of repositories, by any name in lower case that they have had

    @cached_property
    def _requester(self) -> "Requester":
        api_url, token = self._credentials()
        from github import Auth, Github  # slow to import, and many runs ask nothing

        return Github(
            auth=Auth.Token(token),
            base_url=api_url,
            user_agent=f"backportbot/{__version__}",
            timeout=self._timeout,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
            api_version=API_VERSION,
        ).requester

    def close(self) -> None:
        if "_requester" in vars(self):
            self._requester.close()

    def get(self, path: str, **parameters: Any) -> Any:
        return self._send("GET", path, parameters, None, is_read=True)[1]

    def probe(self, path: str) -> None:
        """A read that is answered by its status alone."""
        self._send("GET", path, {}, None, is_read=True, may_be_empty=True)

    @property
    def has_quota_to_spare(self) -> bool:
        """Half of each quota is kept for backports, and for the repository's other workflows."""
        shares = (self._shares_left.get(name, 1) for name in ("core", "graphql"))
        return not self._is_graphql_spent and min(shares) > 0.5

    def pages(self, path: str, key: str | None = None, **parameters: Any) -> Iterator[Any]:
        """The items of a list, a page at a time and only as far as they are read."""
        parameters["per_page"] = 100
        while True:
            headers, data = self._send("GET", path, parameters, None, is_read=True)
            yield from (data[key] if key else data) or []
            following = re.search(r'<([^>]*)>; *rel="next"', headers.get("link", ""))
            if not following:
                return
            parameters = dict(parse_qsl(urlsplit(following[1]).query))

    def write(self, verb: str, path: str, body: Any = None) -> Any:
        """PyGithub follows a renamed repository's redirect of a read, but takes that of a write for its answer."""
        _, _, owner, name, rest = path.split("/", 4)
        known = self.current_names.get(f"{owner}/{name}".casefold(), f"{owner}/{name}")
        headers, answer = self._send(verb, f"/repos/{known}/{rest}", {}, body, is_read=False)
        if not ("location" in headers and isinstance(answer, dict) and answer.get("message") == "Moved Permanently"):
            return answer
        if (current := self.current_name(known)).casefold() == known.casefold():
            raise Refused("gone", f"GitHub answered {verb} {path} with a redirect: it is in another repository.", 410)
        return self._send(verb, f"/repos/{current}/{rest}", {}, body, is_read=False)[1]

    def current_name(self, name: str) -> str:
        """What an owner/name is called after any rename or transfer."""
        if name and name.casefold() not in self.current_names:
            current = name
            with tolerating(404):
                current = self.get(f"/repos/{name}")["full_name"]
            self.note_name(name, current)
        return self.current_names.get(name.casefold(), name)

    def note_name(self, name: str, current: str) -> None:
        self.current_names |= {name.casefold(): current, current.casefold(): current}

    def is_same(self, one: str, other: str) -> bool:
        """Whether two names are of one repository. Only names that differ cost a request."""
        if one.casefold() == other.casefold():
            return True
        return bool(one and other) and self.current_name(one).casefold() == self.current_name(other).casefold()

    def graphql(self, query: str, **variables: Any) -> Any:
        """The data of a call that must be answered whole. A spent quota fails this call, and not the run."""
        body = {"query": query, "variables": variables}
        try:
            answer = self._send("POST", self._requester.graphql_url, {}, body, is_read=query.startswith("query"))[1]
        except _GraphqlQuotaSpent as error:
            raise ForgeError(error.code, str(error), error.status) from None
        errors = [error for error in answer.get("errors", []) if error.get("type") != "NOT_FOUND"]
        if errors or not answer.get("data"):
            raise Refused("refused", f"GitHub refused a GraphQL call: {_complaint(answer)}", 422)
        return answer["data"]

    def try_graphql(self, query: str, **variables: Any) -> Any:
        """The data and errors of a query that REST can stand in for, so that a failure is not worth repeating."""
        body = {"query": query, "variables": variables}
        if not self._is_graphql_spent:
            try:
                return self._send("POST", self._requester.graphql_url, {}, body, is_read=True, is_optional=True)[1]
            except _GraphqlQuotaSpent:
                log.info("GitHub's GraphQL quota is used up; reading through REST.")
                self._is_graphql_spent = True
        raise ForgeError("rate_limited", "GitHub's GraphQL quota is used up.", 429)

    def _send(
        self,
        verb: str,
        path: str,
        parameters: dict[str, Any],
        body: Any,
        *,
        is_read: bool,
        is_optional: bool = False,
        may_be_empty: bool = False,
    ) -> tuple[dict[str, Any], Any]:
        if self._exhausted:
            raise self._exhausted

        def attempt() -> tuple[dict[str, Any], Any]:
            headers, data = self._send_once(verb, path, parameters, body)
            # A time-out can come as an empty 200, which is no empty list. Gitea writes that as `null`.
            is_null_list = verb == "GET" and headers.get("content-length", "0") != "0"
            needs_data = (is_read and not may_be_empty) or path == self._requester.graphql_url
            if data is None and needs_data and not is_null_list:
                raise ForgeError("github_unavailable", f"GitHub's answer to {verb} {path} was empty. Run again.")
            # PyGithub wraps what is not JSON, such as a proxy's page.
            if needs_data and isinstance(data, dict) and isinstance(data.get("data"), str):
                raise ForgeError("github_unavailable", f"The answer to {verb} {path} was not JSON. Run again.")
            return headers, data

        def is_worth_repeating(error: BaseException) -> bool:
            if isinstance(error, RateLimitError):
                return error.seconds <= self._max_wait and not (is_optional and isinstance(error, _GraphqlQuotaSpent))
            is_safe = is_read or verb != "POST"
            return isinstance(error, ForgeError) and error.may_have_happened and is_safe and not is_optional

        try:
            return repeated("GitHub", attempt, is_worth_repeating)
        except RateLimitError as error:
            self._exhausted = None if isinstance(error, _GraphqlQuotaSpent) else error
            raise

    def _send_once(self, verb: str, path: str, parameters: dict[str, Any], body: Any) -> tuple[dict[str, Any], Any]:
        import requests
        from github import GithubException

        log.debug("%s %s %s", verb, path, parameters or "")
        try:
            headers, data = self._requester.requestJsonAndCheck(verb, path, parameters or None, input=body)
        except GithubException as error:
            raise _translate(f"{verb} {path}", error) from None
        except (requests.RequestException, ValueError) as error:
            message = f"No answer from {self._requester.base_url} to {verb} {path} ({type(error).__name__})."
            raise ForgeError("network", f"{message} Check the network and GITHUB_API_URL, and run again.") from None
        except RuntimeError as error:  # PyGithub's word for a redirect that it will not follow
            raise ForgeError("moved", f"{error} If the repository was renamed, update the remote's URL.", 301) from None
        if isinstance(data, dict) and any(error.get("type") in _RATE_LIMITS for error in data.get("errors", [])):
            raise _GraphqlQuotaSpent("GitHub", _reset_in(headers))
        with suppress(KeyError, ValueError, ZeroDivisionError):  # a server may have no limits
            share = int(headers["x-ratelimit-remaining"]) / int(headers["x-ratelimit-limit"])
            self._shares_left[headers["x-ratelimit-resource"]] = share
        return headers, data


def _reset_in(headers: dict[str, Any]) -> float:
    if str(headers.get("retry-after", "")).isdigit():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
        return max(1.0, float(headers["x-ratelimit-reset"]) - time.time())
    return 60


def _complaint(data: Any) -> str:
    data = data if isinstance(data, dict) else {}
    details = [
        e.get("message") or f"{e.get('field')} {e.get('code')}" if isinstance(e, dict) else e
        for e in data.get("errors") or []
    ]
    return "; ".join(str(part) for part in [data.get("message"), *details] if part)


def _translate(request: str, error: "GithubException") -> ForgeError:
    headers, complaint = error.headers or {}, _complaint(error.data)
    if error.status == 429 or (error.status == 403 and ("rate limit" in complaint.lower() or "retry-after" in headers)):
        is_graphqls = request.endswith("/graphql") and headers.get("x-ratelimit-remaining") == "0"
        return (_GraphqlQuotaSpent if is_graphqls else RateLimitError)("GitHub", _reset_in(headers))
    said = f"{error.status} {complaint}".strip().rstrip(".")
    code, cure = next((known for pattern, known in _CURES.items() if re.search(pattern, said)), ("refused", ""))
    kind = Refused if error.status in (403, 404, 410, 422) else ForgeError
    return kind(code, f"GitHub answered {request} with {said}. {cure}".strip(), error.status)
