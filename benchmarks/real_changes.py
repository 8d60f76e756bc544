"""Public changes of MXNet, TVM and TensorRT, against what their maintainers made of them."""

from benchmarks.common import borrow, bot, commit_of, finish, git, report, scratch, standin

MXNET, TVM, TENSORRT = "apache/mxnet", "apache/tvm", "NVIDIA/TensorRT"
# The repository, the change, the target, then its status, some of its categories and its conflicts.
CHANGES = (
    (MXNET, "4b3be14a43", "c97e89c9fb", "clean", {"arch-dispatch"}, []),
    (MXNET, "4b3be14a43", "v1.x", "present", {"arch-dispatch"}, []),
    (MXNET, "8dc3652ab9", "ea342cc2f4", "conflict", {"crt", "build"}, ["CMakeLists.txt"]),
    (TVM, "37bd8125a1", "v0.6", "conflict", {"crt"}, ["src/runtime/crt/ndarray.c"]),
    (TVM, "891ee3ca7b", "v0.5", "clean", {"docs"}, []),
    (TENSORRT, "4e5e724891", "release/7.2", "clean", {"build"}, []),
    (TENSORRT, "4e5e724891", "release/6.0", "conflict", {"build"}, ["plugin/groupNormalizationPlugin/CMakeLists.txt"]),
)
EFFORT = ("19130", "19110", "19410", "19850", "19195", "19409", "19725", "19801", "19295", "19764")
EFFORT_START = "7e50b4d1d4"


def single_changes():
    for name, source, target, status, categories, conflicts in CHANGES:
        with scratch(name, {"main": source, "release": target}) as repo:
            (row,) = bot(repo, "check", source, "--to", "release")
            is_right = row["status"] == status and categories <= {*row["categories"]}
            is_right &= {*conflicts} <= {*row["conflicts"]}
            if status == "clean":
                made = bot(repo, "pick", source, "--to", "release", "--local")[0]["commit"]
                was, now = (git(repo, "log", "-1", "--format=%an <%ae> %ad%n%B", c) for c in (source, made))
                is_right &= now.startswith(was)
            report(f"{name} {source} to {target}", [row["status"], row["categories"], row["conflicts"]], is_right)


def pull_request():
    """The README's command, with MXNet's history behind the stand-in GitHub."""
    with standin() as world:
        repo, source = world.repo, commit_of(MXNET, "4b3be14a43")
        borrow(repo.path, MXNET, {"main": "master", "v1.x": "c97e89c9fb"})
        title = repo.git("log", "-1", "--format=%s", source).removesuffix(" (#19410)")
        pull = repo.open_issue(title, "The description.", number=19410, base="main", head="gone", commits=[source])
        pull.head_commit = source
        repo.record_merge(pull, source, [source])
        repo.open_issue("Backports to v1.x", number=19911)
        world.make_clone("--bare", "--reference", repo.path)
        world.run("pick", "19410", "--to", "v1.x", "--issue", "19911")
        (made,) = world.backports("v1.x")
        ours, theirs = (repo.git("rev-parse", f"{commit}^{{tree}}") for commit in (made.head, "feed41cc7e"))
        effort_line = "Backport #19410 as a part of effort #19911"
        report("tree, against feed41cc7e", ours, ours == theirs)
        report("title", made.title, made.title == f"[BACKPORT v1.x] {title} (#19410)")
        report("effort line", effort_line in made.body, effort_line in made.body)
        report("labels", made.labels, {"pr-awaiting-testing", "test-arch-dispatch"} <= {*made.labels})


def effort():
    with scratch(MXNET, {"main": "master", "today": "v1.x", "then": EFFORT_START}) as repo:
        for row in bot(repo, "check", *EFFORT, "--to", "today"):
            report(f"{row['source']} on v1.x", [row["status"], row["reason_code"]], row["status"] == "present")
        for row in bot(repo, "check", *EFFORT, "--to", "then", "--explain"):
            rules = sorted({adaptation["rule"] for adaptation in row["adaptations"]})
            needed = [needed["pull"] for needed in row["prerequisite_details"]]
            report(f"{row['source']} on {EFFORT_START}", f"{row['status']}, rules {rules}, prerequisites {needed}")


if __name__ == "__main__":
    single_changes()
    pull_request()
    effort()
    finish()
