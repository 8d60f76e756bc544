"""Reading a remote's URL, and what the environment says of servers and tokens."""

import os
import re

from backportbot.errors import UsageError

_NAME = r"(?:[\w.-]+|\[[\da-f:]+\])"
_URL = re.compile(
    rf"(https?)://(?:[^/\\?#]*@)?({_NAME}(?::\d+)?)(?:/|$)"
    rf"|(?:git\+)?ssh://(?:[^/@]*@)?({_NAME})(?::\d+)?/"
    r"|(?:[^/@:]*@)?([\w.-]{2,}):(?!//)",
    re.I,
)


def server_in(url: str) -> str:
    """The web address of a remote's host. A local path has none."""
    if not (found := _URL.match(url)):
        return ""
    return f"{found[1] or 'https'}://{found[2] or (found[3] or found[4]).removeprefix('ssh.')}".lower()


def host_in(url: str) -> str:
    """The host's name alone, which is all that an SSH remote and a web address have in common."""
    return re.sub(r":\d+$", "", server_in(url).partition("://")[2])


def name_of(url: str) -> str:
    """The owner/name at the end of a remote's URL."""
    return "/".join(re.split(r"[/\\:]", url.rstrip("/\\").removesuffix(".git"))[-2:])


def path_in(url: str, server: str = "") -> str:
    """The whole path in a remote's URL, where groups nest. `server` may itself lie below a path."""
    if not (found := _URL.match(url)):
        return name_of(url)
    path = url[found.end() :].strip("/").removesuffix(".git")
    root = server.partition("://")[2].partition("/")[2].strip("/")
    return path.removeprefix(f"{root}/") if root and found[1] else path


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def server_named(*variables: str) -> str:
    """The server in the first of these variables that is set. A bare host means HTTPS."""
    for name in variables:
        if value := variable(name).rstrip("/"):
            server = value if "://" in value else f"https://{value}"
            if not re.fullmatch(r"https?://[\w.\[\]:-]+(?<!:)(/\S*)?", server):
                raise UsageError("bad_url", f"{name} is {value!r}. It must be a URL such as https://git.example.com.")
            return server
    return ""


def checked_token(token: str | None) -> str | None:
    if token and not re.fullmatch(r"[!-~]+", token):
        raise UsageError("bad_token", "The token holds a space or a character that no token has. Set it again.")
    return token


def token_in(*variables: str) -> str | None:
    """The first that is set. Whoever asks must know that the server is the token's own."""
    return checked_token(next(filter(None, map(variable, variables)), None))
