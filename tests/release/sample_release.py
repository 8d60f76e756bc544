"""A project on the stand-in whose three branches show every state of the release page."""

from tests.world import World, lines

BRANCHES = ("3.1.x", "3.0.x", "2.9.x")
NAMES = ("archive", "cookies", "pool", "headers", "urls")


class Sample(World):
    project = "example/httpkit"


def edit(name, **changed):
    return {f"src/{name}.c": lines(name, **changed)}


def build(world):
    """Returns the trunk's pull requests, by a word from each."""
    config = "".join(f'[branches."{branch}"]\n' for branch in BRANCHES)
    files = {".github/backportbot.toml": config, "CMakeLists.txt": lines("build")}
    world.start(files | {path: text for name in NAMES for path, text in edit(name).items()}, ("2.9.x",))
    repo, pulls = world.repo, {}
    repo.next_number = 4810

    def merge(word, title, files, **fields):
        pulls[word] = world.merged(title, files, **fields)

    def backport(word, files, *branches):
        for branch in branches:
            world.commit(
                branch, f"{pulls[word].title}\n\n(cherry picked from commit {pulls[word].merge_commit})", files
            )

    merge("http2", "Add HTTP/2", edit("http2"))
    for branch in BRANCHES[:2]:
        world.cut(branch)
    merge("cookies", "Fix a crash on an empty `Set-Cookie` header", fix := edit("cookies", l3="fixed"))
    backport("cookies", fix, *BRANCHES)
    for branch, tag in zip(BRANCHES, ("v3.1.2", "v3.0.7", "v2.9.14"), strict=True):
        repo.git("tag", tag, branch)
    merge("streams", "Fix a hang when an HTTP/2 stream is reset", fix := edit("http2", l3="fixed"))
    backport("streams", fix, "3.1.x")
    merge("redirects", "Fix redirects that drop the port", edit("headers", l3="fixed") | edit("urls", l3="fixed"))
    backport("redirects", edit("headers", l3="fixed") | edit("urls", l3="fixed"), "3.1.x", "3.0.x")
    backport("redirects", edit("headers", l3="fixed"), "2.9.x")
    merge("rework", "Keep idle connections in a queue", edit("pool", l3="queued"))
    merge("leak", "Fix a leak in the connection pool", edit("pool", l3="queued", l4="fixed"))
    merge("linking", "Fix linking against OpenSSL 3 on Windows", {"CMakeLists.txt": lines("build", l3="fixed")})
    fix = {"CMakeLists.txt": lines("build", l3="fixed again")}
    merge("again", "Fix static builds again", fix, body=f"Follow-up to #{pulls['linking'].number}.")
    fix = edit("archive", l3="fixed")
    merge("traversal", "Fix path traversal in `extract()`", fix, body="Fixes CVE-2026-10001.")
    backport("traversal", fix, "3.1.x")
    world.pick(pulls["traversal"], to="3.0.x")
    for branch in BRANCHES:
        repo.run_workflow(repo.tip(branch), "CI", {"test": "success"})
    return pulls
