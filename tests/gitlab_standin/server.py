"""GitLab's tokens, paths and pages, on the server that the stand-ins share."""

import re
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.gitlab_standin import rest, shapes
from tests.gitlab_standin.state import DEVELOPER, JOB_TOKEN, Refusal
from tests.standin.server import ForgeHandler


def _fields(text):
    """`iids[]=1&iids[]=2` is a list. Without the brackets, the last value wins."""
    fields = {}
    for key, value in parse_qsl(text, keep_blank_values=True):
        if key.endswith("[]"):
            fields.setdefault(key[:-2], []).append(value)
        else:
            fields[key] = value
    return fields


def _unauthorized():
    return Refusal(401, "401 Unauthorized")


class GitLabHandler(ForgeHandler):
    api_root = "/api/v4"
    rate_limit = 429, "Retry later"
    refusal = "403 Forbidden"

    def token(self):
        return self.headers.get("PRIVATE-TOKEN") or self.headers.get("JOB-TOKEN") or super().token()

    def parsed(self, content):
        return super().parsed(content) if "json" in self.headers.get("Content-Type", "") else _fields(content.decode())

    def git_target(self, path):
        return re.fullmatch(r"/(.*?)(?:\.git)?(/info/refs|/git-\w+-pack)?", path).groups("")

    def may_push(self, repo, user):
        scopes = self.server.hub.scopes[self.token()]
        return self.token() != JOB_TOKEN and repo.level(user) >= DEVELOPER and {"api", "write_repository"} & set(scopes)

    def git(self, url, content, user):
        hub = self.server.hub
        repo = hub.find(self.git_target(url.path)[0])
        if not (repo and url.path.endswith("git-receive-pack")):
            return super().git(url, content, user)
        with hub.lock:
            closed = [f"refs/heads/{branch}" for branch in repo.branches() if not repo.may_merge(user, branch)]
            config = [word for ref in ("refs/merge-requests", *closed) for word in ("-c", f"receive.hideRefs={ref}")]
            answer = super().git(url, content, user, config)
            for project in hub.repositories.values():
                for pull in project.pulls():
                    project.follow_head(pull)
        return answer

    def _api(self, exchange, user):
        exchange.query, headers = _fields(urlsplit(self.path).query), {}
        try:
            with self.server.hub.lock:
                self._check_token(exchange, user)
                in_project = re.fullmatch(r"/projects/([^/]+)(.*)", exchange.path)
                answer = (
                    self._project(exchange, user, *in_project.groups()) if in_project else self._top(exchange, user)
                )
            usual = {"POST": 201, "DELETE": 204}.get(exchange.verb, 200)
            exchange.status, exchange.answer = answer if isinstance(answer, tuple) else (usual, answer)
            if isinstance(answer, list):
                repo = in_project and self._find(in_project[1])
                exchange.answer, headers = self._page(exchange, answer, repo.page_size if repo else 100)
        except Refusal as refusal:
            exchange.status, exchange.answer = refusal.status, refusal.body
        return exchange.status, exchange.answer, headers

    def _check_token(self, exchange, user):
        token = self.token()
        if not user and (token or exchange.is_write):
            raise _unauthorized()
        if "PRIVATE-TOKEN" in self.headers and token == JOB_TOKEN:
            raise _unauthorized()
        if "JOB-TOKEN" in self.headers and token != JOB_TOKEN:
            raise _unauthorized()
        if not {"api", *["read_api"] * (not exchange.is_write)} & set(self.server.hub.scopes[token]):
            raise Refusal(403, "insufficient_scope", key="error")

    def _top(self, exchange, user):
        hub, path = self.server.hub, exchange.path
        exchange.template = re.sub(r"\d+", "{id}", path)
        if not user or self.token() == JOB_TOKEN:
            raise _unauthorized()
        match exchange.verb, exchange.template:
            case "GET", "/user":
                return shapes.account(hub, user)
            case "GET", "/users":
                wanted = exchange.query.get("username", "").lower()
                return [shapes.user(hub, name) for name in hub.users().values() if wanted in ("", name.lower())]
            case "GET", "/users/{id}":
                names = (name for number, name in hub.users().items() if path == f"/users/{number}")
                return shapes.account(hub, rest.one_of(names, "User"))
            case "GET", "/personal_access_tokens/self":
                fields = {"user_id": hub.user_ids[user], "active": True, "revoked": False, "expires_at": None}
                return {"id": 1, "name": "backportbot", "scopes": hub.scopes[self.token()]} | fields
        raise Refusal(404, "404 Not Found", key="error")

    def _find(self, key):
        return self.server.hub.by_id(key) if key.isdigit() else self.server.hub.find(unquote(key))

    def _project(self, exchange, user, key, path):
        routes = [route for route in rest.ROUTES if route.verb == exchange.verb and route.pattern.fullmatch(path)]
        if not routes:
            raise Refusal(404, "404 Not Found", key="error")
        route, repo = routes[0], self._find(key)
        exchange.template = f"/projects/{{project}}{route.template}"
        if self.token() == JOB_TOKEN and (not route.for_jobs or path.startswith("/issues")):
            raise _unauthorized()
        if not repo or (repo.visibility == "private" and not repo.level(user)):
            raise Refusal(404, "404 Project Not Found")
        if exchange.is_write and unquote(key) in repo.former_names:
            raise Refusal(405, "Non GET methods are not allowed for moved projects")
        if not user and re.search("/(notes|members|labels|milestones|statuses|resource_)", path):
            raise _unauthorized()  # even in a public project
        if repo.level(user) < route.level:
            raise rest.forbidden()
        call = rest.Call(repo, user, exchange.query | (exchange.body or {}))
        return route.function(call, *map(unquote, route.pattern.fullmatch(path).groups()))

    def _page(self, exchange, items, largest):
        """With no totals, which GitLab leaves out of long lists."""
        size, page = min(int(exchange.query.get("per_page", 20)), largest), int(exchange.query.get("page", 1))
        near = {"prev": page - 1, "next": page + 1 if len(items) > size * page else 0, "first": 1}
        query = {f"{key}[]" if isinstance(value, list) else key: value for key, value in exchange.query.items()}
        url = f"{self.server.hub.external_url or self.server.url}{self.api_root}{exchange.path}"
        links = [
            f'<{url}?{urlencode(query | {"page": number, "per_page": size}, doseq=True)}>; rel="{name}"'
            for name, number in near.items()
            if number
        ]
        headers = {"Link": ", ".join(links), "X-Page": page, "X-Per-Page": size}
        headers |= {"X-Next-Page": near["next"] or "", "X-Prev-Page": near["prev"] or ""}
        return items[size * (page - 1) : size * page], headers
