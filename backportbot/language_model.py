"""A language model behind a chat-completions API. It gets text and returns text, and its answer is never trusted."""

import logging
import os
import re
import time
from collections.abc import Callable
from typing import Annotated, NamedTuple, Self, TypeVar

import msgspec
from msgspec import Meta, Struct

from backportbot import limits, notices
from backportbot.cache import Cache
from backportbot.errors import UsageError, scrub

T = TypeVar("T")
log = logging.getLogger(__name__)
_PATIENCE = 4  # times network.timeout, since a model is silent while it thinks
_PATIENCE_IN_A_RUN = 20  # times network.timeout, for all of its answers together
_LONGEST_ANSWER = 2_000_000  # bytes
_SHORTEST_SECRET = 8  # characters; a local server takes any word as its key
_OUT_OF_TIME = "has used up this run's time"
_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.S)
_FENCED = re.compile(r"\A\s*```\w*\n(.*)```\s*\Z", re.S)


class ModelAddress(NamedTuple):
    url: str
    name: str
    key: str

    @classmethod
    def from_environment(cls) -> Self | None:
        """Only from there, since a clone's config must not decide where a key goes."""
        url, name, key = (os.environ.get(f"BACKPORTBOT_MODEL{end}", "").strip() for end in ("_URL", "", "_KEY"))
        if not (url or name):
            return None
        if not name or not re.fullmatch(r"https?://[^\s/]+(/\S*)?", url):
            needs = "BACKPORTBOT_MODEL_URL, such as http://127.0.0.1:8080/v1, and its name in BACKPORTBOT_MODEL"
            raise UsageError("bad_model", f"A model needs both {needs}.")
        if not re.fullmatch(r"[!-~]*", key):
            raise UsageError("bad_model", "BACKPORTBOT_MODEL_KEY holds a space or a character that no key has.")
        return cls(url.rstrip("/").removesuffix("/chat/completions"), name, key)


class NoAnswer(Exception):
    """The message says what the model or its server did, as in "answered 429"."""


class _Message(Struct):
    content: str


class _Choice(Struct):
    message: _Message


class _Usage(Struct):
    total_tokens: int | None = None


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    usage: _Usage | None = None


class LanguageModel:
    def __init__(self, address: ModelAddress, cache: Cache, timeout: int) -> None:
        self.name, self._address, self._cache, self._seconds = address.name, address, cache, _PATIENCE * timeout
        self._asked = self._requests = self._characters = self._tokens = 0
        self._seconds_left: float = _PATIENCE_IN_A_RUN * timeout
        self.is_in_use = True

    def ask(self, instructions: str, data: str, read: Callable[[str], T]) -> T | None:
        """What `read` makes of the answer. After one failure there is one warning, and the run does without."""
        if not self.is_in_use:
            return None

        def sound_answer() -> str:
            answer = self.complete(instructions, data)
            read(answer)  # so that nonsense is never kept
            return answer

        self._asked += 1
        try:
            return read(self._cache.remember("model", (self._address[:2], instructions, data), sound_answer))
        except NoAnswer as error:
            self.is_in_use = False
            notices.warn(f"The model {self.name} {error}, so the run went on without it.")
            return None

    def complete(self, instructions: str, data: str) -> str:
        self._characters += len(instructions) + len(data)
        if self._requests >= limits.MODEL_REQUESTS or self._characters > limits.MODEL_CHARACTERS:
            raise NoAnswer("has used up this run's budget")
        if self._seconds_left <= 0:
            raise NoAnswer(_OUT_OF_TIME)
        self._requests += 1
        notices.progress(f"Asking {self.name}")
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": sendable(data)}]
        content = self._in_time({"model": self.name, "messages": messages})
        try:
            completion = msgspec.json.decode(content, type=_Completion)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise NoAnswer("did not answer as a chat-completions API does") from None
        self._tokens += (completion.usage.total_tokens or 0) if completion.usage else 0
        answer, key = completion.choices[0].message.content, self._address.key
        if len(key) >= _SHORTEST_SECRET and key in answer:  # it would reach the cache, the output or a commit
            raise NoAnswer("put its key in its answer")
        return answer

    def report_spending(self) -> None:
        if self._asked:
            spent = f"{self._requests} of {limits.MODEL_REQUESTS} requests and {self._tokens:,} tokens"
            log.info("The model %s took %s.", self.name, spent)

    def _in_time(self, body: object) -> bytes:
        """A socket's time-out starts anew with each byte, so the request is waited for from outside."""
        import threading
        from concurrent.futures import Future

        answer, seconds, began = Future[bytes](), min(self._seconds, self._seconds_left), time.monotonic()

        def post() -> None:
            try:
                answer.set_result(self._post(body))
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=post, daemon=True).start()
        try:
            return answer.result(seconds)
        except TimeoutError:
            raise NoAnswer(_OUT_OF_TIME if seconds < self._seconds else "did not answer in time") from None
        finally:
            self._seconds_left -= time.monotonic() - began

    def _post(self, body: object) -> bytes:
        import requests
        import urllib3

        def with_key(request: requests.PreparedRequest) -> requests.PreparedRequest:
            """Given as `auth`, it also keeps a .netrc out of the request."""
            if self._address.key:
                request.headers["Authorization"] = f"Bearer {self._address.key}"
            return request

        def refuse_unless_ok(response: requests.Response, **_: object) -> None:
            """As a hook, it runs before a redirect is read or followed."""
            if response.status_code != 200:
                response.close()
                raise NoAnswer(f"answered {response.status_code}")

        url, deadline, content = f"{self._address.url}/chat/completions", time.monotonic() + self._seconds, b""
        try:
            with requests.post(
                url, json=body, auth=with_key, timeout=self._seconds, hooks={"response": refuse_unless_ok}, stream=True
            ) as response:
                while piece := response.raw.read1(65_536, decode_content=True):
                    content += piece
                    if time.monotonic() > deadline or len(content) > _LONGEST_ANSWER:
                        raise NoAnswer("did not finish its answer")
        except (OSError, urllib3.exceptions.HTTPError) as error:
            raise NoAnswer(f"gave no answer ({type(error).__name__})") from None
        return content


def decoded(answer: str, kind: type[T]) -> T:
    """An answer that is one JSON value of that kind, alone or in a code block."""
    answer = _THOUGHTS.sub("", answer)
    fenced = _FENCED.match(answer)
    try:
        return msgspec.json.decode(fenced[1] if fenced else answer, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise NoAnswer("did not answer in the form that it was asked for") from None


def sendable(text: str) -> str:
    return scrub(text.encode(errors="replace").decode())
