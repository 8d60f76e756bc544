"""A real Gitea on this machine, and projects on it. The bot's account may write, and is no admin."""

import http.client
import itertools
import os
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import requests
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from tests.standin.server import Exchange, LocalServer, Responder

_SETTINGS = """\
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[service]
AUTO_WATCH_NEW_REPOS = false
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[log]
LEVEL = error
"""
_COLLABORATORS = {"maintainer": "write", "bot": "write", "reader": "read"}
_BOT_SCOPES = ["write:repository", "write:issue", "read:user"]
_PASSWORD = "only-for-this-test-1"

# Gitea starts, takes in pushes and tries merges in the background.
eventually = retry(
    retry=retry_if_exception_type((AssertionError, requests.ConnectionError)),
    stop=stop_after_delay(60),
    wait=wait_fixed(0.2),
    reraise=True,
)


class Gitea:
    """`owner` is the server's admin. Any other account is made when it is first used."""

    def __init__(self, url, token):
        self.url, self._tokens, self._names = url, {"owner": token}, itertools.count(1)

    def token(self, user):
        if user not in self._tokens:
            fields = {"email": f"{user}@example.com", "password": _PASSWORD, "must_change_password": False}
            self.call("POST", "/admin/users", username=user, **fields)
            self._tokens[user] = self.new_token(user, _BOT_SCOPES)
        return self._tokens[user]

    def new_token(self, user, scopes):
        fields = {"name": f"token-{next(self._names)}", "scopes": scopes}
        url = f"{self.url}/api/v1/users/{user}/tokens"
        return requests.post(url, auth=(user, _PASSWORD), json=fields, timeout=60).json()["sha1"]

    def request(self, verb, path, /, by="owner", **body):
        headers = {"Authorization": f"token {self.token(by)}"}
        return requests.request(verb, f"{self.url}/api/v1{path}", headers=headers, json=body or None, timeout=60)

    def call(self, verb, path, /, by="owner", **body):
        answer = self.request(verb, path, by, **body)
        assert answer.ok, f"{verb} {path}: {answer.status_code} {answer.text}"
        return answer.json() if answer.content else None

    def project(self, world, teams=None):
        """A repository with the world's branches. With `teams`, {name: (permission, members)}, an organisation's."""
        name = f"r{next(self._names)}"
        if teams is None:
            made = self.call("POST", "/user/repos", name=name, default_branch="main")
        else:
            self.call("POST", "/orgs", username=f"org-{name}")
            made = self.call("POST", f"/orgs/org-{name}/repos", name=name, default_branch="main")
            for team, (permission, members) in teams.items():
                self._add_team(f"org-{name}", team, permission, members)
        for user, permission in _COLLABORATORS.items():
            self.token(user)
            self.call("PUT", f"/repos/{made['full_name']}/collaborators/{user}", permission=permission)
        return Project(self, world, made["full_name"])

    def _add_team(self, organisation, name, permission, members):
        """With the permission `triage`, it writes to issues and reads the rest."""
        of_issues, permission = ("write", "read") if permission == "triage" else (permission, permission)
        units = dict.fromkeys(["repo.code", "repo.pulls", "repo.releases"], permission) | {"repo.issues": of_issues}
        fields = {"name": name, "permission": permission, "units_map": units, "includes_all_repositories": True}
        team = self.call("POST", f"/orgs/{organisation}/teams", **fields)
        for member in members:
            self.token(member)
            self.call("PUT", f"/teams/{team['id']}/members/{member}")


class Project:
    """The world's clone and commands are turned to it. The world's own repository is where commits are made."""

    def __init__(self, gitea, world, name):
        self.gitea, self.world, self.name = gitea, world, name
        self._server, self._branches = gitea.url, itertools.count(1)
        self.push(*world.repo.branches())
        eventually(self.call)("GET", "branches/main")
        world.github_env = lambda *_: self.env()
        self.make_clone()

    @property
    def url(self):
        return f"{self._server}/{self.name}.git"

    def env(self, user="bot"):
        return {"GITEA_SERVER_URL": self._server, "GITEA_TOKEN": self.gitea.token(user)}

    def make_clone(self, *options):
        world = self.world
        world.clone = Path(tempfile.mkdtemp(prefix="clone", dir=world.folder))
        world.git("clone", "-q", *options, self.url, world.clone, cwd=world.folder)
        return world.clone

    def call(self, verb, path, /, by="maintainer", **body):
        return self.gitea.call(verb, f"/repos/{self.name}/{path}".rstrip("/"), by, **body)

    def push(self, *refs, by="maintainer"):
        url = f"{self.gitea.url}/{self.name}.git".replace("://", f"://{by}:{self.gitea.token(by)}@")
        self.world.repo.git("push", "-q", url, *refs)

    def fetch(self):
        """Brings the server's branches to the world's repository, so that `world.read` and `world.picked` see them."""
        self.world.repo.git("fetch", "-q", "--prune", f"{self.gitea.url}/{self.name}.git", "+refs/heads/*:refs/heads/*")

    def tip(self, branch):
        listed = self.world.repo.git("ls-remote", f"{self.gitea.url}/{self.name}.git", f"refs/heads/{branch}")
        return listed.partition("\t")[0] or None

    def commit(self, branch, message, files, by="maintainer"):
        self.fetch()
        commit = self.world.commit(branch, message, files)
        self.push(branch, by=by)
        return commit

    def propose(self, title, *commits, base="main", labels=(), by="maintainer", **fields):
        """The number of an open pull request with a commit for each dict of files."""
        head = f"topic-{next(self._branches)}"
        self.fetch()
        self.world.cut(head, f"refs/heads/{base}")
        for number, files in enumerate(commits, 1):
            self.world.commit(head, title if len(commits) == 1 else f"{title}, part {number}", files)
        self.push(head)
        number = eventually(self.call)("POST", "pulls", by, head=head, base=base, title=title, **fields)["number"]
        if labels:
            self.label(number, *labels)
        return number

    def merge(self, number, style="squash", by="maintainer"):
        """The new tip."""
        eventually(self.call)("POST", f"pulls/{number}/merge", by, Do=style)
        return self.call("GET", f"pulls/{number}")["merge_commit_sha"]

    def merged(self, title, *commits, style="squash", **fields):
        number = self.propose(title, *commits, **fields)
        self.merge(number, style)
        return number

    def label(self, number, *names, by="maintainer"):
        known = {label["name"]: label["id"] for label in self.call("GET", "labels?limit=50")}
        ids = [known.get(name) or self.call("POST", "labels", name=name, color="#ededed")["id"] for name in names]
        self.call("POST", f"issues/{number}/labels", by, labels=ids)

    def team(self, name):
        """Its path in the API."""
        (found,) = (team for team in self.call("GET", "teams") if team["name"] == name)
        return f"/teams/{found['id']}"

    def watch(self, *logins):
        for login in logins:
            self.call("PUT", "subscription", login)

    def labels(self, number):
        return sorted(label["name"] for label in self.call("GET", f"issues/{number}/labels"))

    def comment(self, number, text, by="maintainer"):
        return self.call("POST", f"issues/{number}/comments", by, body=text)["id"]

    def comments(self, number):
        return [comment["body"] for comment in self.call("GET", f"issues/{number}/comments")]

    def open_issue(self, title, body="", by="maintainer"):
        return self.call("POST", "issues", by, title=title, body=body)["number"]

    def issues(self, state="all"):
        return self.call("GET", f"issues?type=issues&state={state}&limit=50")[::-1]

    def backports(self, base="rel", state="all"):
        return self.call("GET", f"pulls?state={state}&base_branch={quote(base)}&sort=oldest&limit=50")

    def review(self, number, state, by="maintainer"):
        """APPROVED, REQUEST_CHANGES or COMMENT."""
        return self.call("POST", f"pulls/{number}/reviews", by, event=state, body="Read it.")["id"]

    def status(self, commit, context, state, **fields):
        self.call("POST", f"statuses/{commit}", context=context, state=state, **fields)

    @contextmanager
    def relayed(self):
        """Sends the bot's requests through a server that logs them and injects faults, but changes none."""
        with LocalServer(_Relay) as relay:
            relay.target, relay.log, relay.faults = self.gitea.url.removeprefix("http://"), [], []
            self._reach_at(relay.url)
            try:
                yield relay
            finally:
                self._reach_at(self.gitea.url)

    def _reach_at(self, server):
        self._server = server
        self.world.git("remote", "set-url", "origin", self.url)


class _Relay(Responder):
    """It knows these of the stand-in's faults: before, after, drop, limit, refuse and call."""

    def respond(self):
        content = self.content()
        is_write = self.command != "GET" and not self.path.endswith("git-upload-pack")
        exchange = Exchange(self.command, self.path, {}, content, is_write, dict(self.headers))
        self.server.log.append(exchange)
        fault = next((fault for fault in self.server.faults if fault.strikes(exchange)), None)
        kind = fault.kind if fault else None
        if status := {"before": 502, "limit": 429, "refuse": 403}.get(kind):
            return self.send(status, {"message": kind}, {"Retry-After": fault.seconds})
        answer = self._forward(content)
        if kind == "call":
            fault.action()
        if kind == "drop":
            self.close_connection = True
            return None
        return self.send(*((502, {"message": kind}) if kind == "after" else answer))

    def _forward(self, content):
        def passed_on(headers):
            framing = ("transfer-encoding", "content-length", "connection")
            return {name: value for name, value in headers.items() if name.lower() not in framing}

        connection = http.client.HTTPConnection(self.server.target, timeout=60)
        try:
            connection.request(self.command, self.path, content, passed_on(self.headers))
            answer = connection.getresponse()
            return answer.status, answer.read(), passed_on(answer.headers)
        finally:
            connection.close()


@contextmanager
def running(program):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        settings = Path(folder, "app.ini")
        settings.write_text(_SETTINGS.format(port=port))
        options = {"cwd": folder, "env": {"PATH": os.environ["PATH"], "HOME": folder, "USER": "nobody"}}
        if os.geteuid() == 0:  # Gitea refuses to run as root
            options |= {"user": 65534, "group": 65534}
            for path in (folder, settings):
                os.chown(path, 65534, 65534)
        base = [program, "--work-path", folder, "--config", settings]

        def run(arguments):
            return subprocess.run(
                [*base, *arguments.split()], check=True, capture_output=True, text=True, **options
            ).stdout

        run("migrate")
        account = f"--username owner --email owner@example.com --password {_PASSWORD} --must-change-password=false"
        run(f"admin user create --admin {account}")
        token = run("admin user generate-access-token --username owner --scopes all --raw").split()[-1]
        with subprocess.Popen(
            [*base, "web"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
        ) as process:
            try:
                gitea = Gitea(f"http://127.0.0.1:{port}", token)
                eventually(gitea.call)("GET", "/user")
                yield gitea
            finally:
                process.kill()
