"""Requests through python-gitlab. They go to one server, whatever it answers."""

import logging
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs, urljoin, urlsplit

from backportbot import __version__
from backportbot.config import Network
from backportbot.dialects.gitlab import GITLAB
from backportbot.errors import ForgeError
from backportbot.forge.gitlab import failures
from backportbot.forge.retrying import Retrier

if TYPE_CHECKING:
    from gitlab import Gitlab
    from requests import Response

log = logging.getLogger(__name__)


class Transport:
    def __init__(self, credentials: Callable[[], tuple[str, str]], settings: Network) -> None:
        """`credentials` gives the server's URL and the token, at the first request."""
        self._credentials, self.settings = credentials, settings
        self._retrier = Retrier(GITLAB.name, settings.max_wait)
        self.share_of_quota_left = 1.0

    @cached_property
    def _client(self) -> "Gitlab":
        server, token = self._credentials()
        try:
            from gitlab import Gitlab
        except ImportError:
            raise failures.missing_extra() from None

        agent = f"backportbot/{__version__}"
        client = Gitlab(server, private_token=token, timeout=self.settings.timeout, user_agent=agent)
        client.session.hooks["response"].append(self._inspect)
        return client

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.session.close()

    def get(self, path: str, **parameters: Any) -> Any:
        return self._send("GET", path, parameters)[0]

    def pages(self, path: str, **parameters: Any) -> Iterator[Any]:
        """The items of a list, a page at a time and only as far as they are read."""
        parameters["per_page"] = 100
        while True:
            items, response = self._send("GET", path, parameters)
            yield from items or ()
            if not items or "next" not in response.links:
                return
            # Only the link's query is used, since its host need not be the token's.
            parameters = parameters | parse_qs(urlsplit(response.links["next"]["url"]).query)

    def write(self, verb: str, path: str, /, **fields: Any) -> Any:
        return self._send(verb, path, {}, fields)[0]

    def _send(
        self, verb: str, path: str, parameters: dict[str, Any], body: dict[str, Any] | None = None
    ) -> tuple[Any, "Response"]:
        return self._retrier.call(lambda: self._send_once(verb, path, parameters, body), is_safe=verb != "POST")

    def _send_once(
        self, verb: str, path: str, parameters: dict[str, Any], body: dict[str, Any] | None
    ) -> tuple[Any, "Response"]:
        client, request = self._client, f"{verb} {path}"
        import requests
        from gitlab import GitlabError

        log.debug("%s %s", request, parameters or "")
        try:
            response = client.http_request(verb, path, query_data=parameters, post_data=body or None, max_retries=0)
        except GitlabError as error:
            raise failures.of_answer(request, error.response_code or 0, error.error_message) from None
        except (requests.RequestException, ValueError) as error:
            message = f"No answer from {client.url} to {request} ({type(error).__name__})."
            raise ForgeError("network", f"{message} Check the network and GITLAB_HOST, and run again.") from None
        try:
            return (None if response.status_code == 204 else response.json()), response
        except ValueError:
            raise ForgeError("gitlab_unavailable", f"The answer to {request} was not JSON. Run again.") from None

    def _inspect(self, response: "Response", **_: Any) -> None:
        """Sees each answer before a redirect is followed, and before the library's error drops its headers."""
        headers = response.headers
        if response.status_code == 429:
            raise failures.rate_limit(headers)
        if response.is_redirect:
            target = urljoin(response.url, headers["location"])
            if response.request.method != "GET" or not target.startswith(f"{self._client.api_url}/"):
                cure = "If the server has moved, update the remote's URL and GITLAB_HOST."
                message = f"GitLab redirected a request to {target.partition('?')[0]}, which was not followed. {cure}"
                raise ForgeError("moved", message, response.status_code)
        left, limit = headers.get("ratelimit-remaining", ""), headers.get("ratelimit-limit", "")
        if left.isdigit() and limit.isdigit() and int(limit):
            self.share_of_quota_left = int(left) / int(limit)
