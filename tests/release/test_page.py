"""`status --html`, read in a real browser."""

import re
import shlex

import pytest

from backportbot.model import Chosen, Status
from backportbot.model.reports import Row, Standing
from backportbot.render.invocation import Invocation
from backportbot.render.page.document import Document
from backportbot.render.page.links import Links
from backportbot.render.page.view import Line, Spot, View
from tests import browser, outside
from tests.browser import DOWN, ENTER, TAB
from tests.release import sample_release
from tests.release.sample_release import BRANCHES
from tests.world import FILES, lines

# With one worker for all of them, there is one browser.
pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def chromium():
    outside.need_on_path("chromium", "chromedriver")
    with browser.started() as started:
        yield started


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    with sample_release.Sample(tmp_path_factory.mktemp("page")) as world:
        world.pulls, world.page = sample_release.build(world), world.folder / "release.html"
        world.ran = world.run("status", "--html", world.page)
        yield world


@pytest.fixture
def page(chromium, sample):
    yield chromium.open(sample.page)
    assert chromium.complaints() == []


def row(pull):
    return f"tbody[data-argument='{pull.number}']"


def refs(page):
    return page.texts("tbody .about .ref")


def named(sample, *words):
    return [f"#{sample.pulls[word].number}" for word in words]


def states(page, within):
    return page.value(
        "[...document.querySelectorAll(arguments[0])].map(c => c.dataset.state)", f"{within} td[data-state]"
    )


def links(page, within):
    return page.value("[...document.querySelectorAll(arguments[0])].map(a => a.href)", f"{within} a[href]")


def choose(page, name, value):
    options = page.value(f"[...document.querySelector('[name={name}]').options].map(option => option.value)")
    page.click(f"[name={name}] option:nth-child({options.index(value) + 1})")


def commands(page):
    return page.value("document.getElementById('command').textContent").split("\n")


def written(world, *args):
    file = world.folder / "release.html"
    ran = world.run("status", *args, "--html", file)
    assert "error" not in ran.json, ran.out
    return file


def synthetic(file, count, **fields):
    """A page of this many missing fixes on four branches."""
    branches, view = ("a", "b", "c", "d"), View(*[Links("https://example.com", "o/r")] * 2)
    fields |= {"status": Status.CLEAN, "reason": None, "reason_code": None, "chosen_code": Chosen.FIX, "score": 0.5}
    changes = []
    for n in range(1, count + 1):
        rows = (Row(target=branch, source=f"#{n}", title=f"Fix fault{n}.", **fields) for branch in branches)
        changes.append(Line(str(n), "0" * 40, [Spot(each, None, False, True) for each in rows]))
    idle = {"last_release": None, "landed": (), "open": (), "blockers": (), "candidates": (), "more_candidates": 0}
    standings = [Standing(branch=branch, commit="0" * 40, ready=True, **idle) for branch in branches]
    entries = view.entries(changes, standings)
    cards = [view.card(standing, entries, ()) for standing in standings]
    file.write_text(Document(None, "").render("o/r", cards, entries, (), Invocation()), "utf-8")
    return file


def test_the_option_changes_no_answer_and_posts_nothing(sample):
    posted = len(sample.repo.comments), len(sample.backports("2.9.x"))
    plain = sample.run("status")
    assert (sample.ran.code, sample.ran.rows) == (plain.code, plain.rows)
    assert (len(sample.repo.comments), len(sample.backports("2.9.x"))) == posted


def test_each_branch_has_a_card(page):
    assert page.texts(".card h3") == list(BRANCHES)
    assert page.texts(".verdict") == ["✓ Ready", "✕ Not ready", "✕ Not ready"]
    assert page.texts(".card > p b") == ["v3.1.2", "v3.0.7", "v2.9.14"]
    assert "Fix path traversal in extract()" in page.texts(".card:last-child .holds li")[0]


def test_the_matrix_has_every_state_with_the_security_fix_first(page, sample):
    assert refs(page)[0] == named(sample, "traversal")[0]
    assert {
        word: states(page, row(sample.pulls[word])) for word in ("traversal", "redirects", "streams", "cookies")
    } == {
        "traversal": ["merged", "open", "missing"],
        "redirects": ["merged", "merged", "partial"],
        "streams": ["merged", "missing", "not affected"],
        "cookies": ["released"] * 3,
    }
    assert page.texts(f"{row(sample.pulls['cookies'])} small") == ["v3.1.2", "v3.0.7", "v2.9.14"]


def test_the_matrix_agrees_with_check(page, sample):
    numbers = [ref[1:] for ref in refs(page)]
    printed = sample.text("check", *numbers, "--to", ",".join(BRANCHES)).out
    for number in numbers:
        line = next(line for line in printed.splitlines() if line.startswith(f"#{number} "))
        said = re.findall("released|merged|open|partial|missing|not affected", line)
        assert states(page, f"tbody[data-argument='{number}']") == said


def test_cells_link_to_the_backport_or_else_to_the_original(page, sample):
    fix, project = sample.pulls["traversal"], f"{sample.server.url}/{sample.project}"
    assert links(page, f"{row(fix)} td[data-state]") == [
        f"{project}/commit/{sample.repo.tip('3.1.x')}",
        f"{project}/pull/{sample.backports('3.0.x')[0].number}",
        f"{project}/pull/{fix.number}",
    ]


@pytest.mark.parametrize(
    ("forge", "path", "pull", "commit"),
    [
        ("github", "o/r", "/pull/1", "/commit/"),
        ("gitlab", "group/sub/r", "/-/merge_requests/1", "/-/commit/"),
        ("forgejo", "o/r", "/pulls/1", "/commit/"),
    ],
)
def test_links_are_in_the_forges_dialect_and_hold_no_password(chromium, world, forge, path, pull, commit):
    ending = f"\n\nSee merge request {path}!1" if forge == "gitlab" else " (#1)"
    world.commit("main", f"Fix the build{ending}", {"CMakeLists.txt": "project(y)\n"})
    world.git("fetch")
    world.git("remote", "set-url", "origin", f"https://me:secret@git.example.com/{path}.git")
    world.configure(f'[repository]\nforge = "{forge}"\n')
    file = world.folder / "release.html"
    world.run("status", "rel", "--offline", "--html", file, env=dict.fromkeys(world.forge_env(), ""))
    project = f"https://git.example.com/{path}"
    assert links(chromium.open(file), "td[data-state]") == [project + pull]
    assert links(chromium, ".card > p") == [project + commit + world.repo.tip("rel")]
    assert "secret" not in file.read_text("utf-8")


def test_a_link_that_is_not_to_the_web_is_left_out(chromium, tmp_path):
    chromium.open(synthetic(tmp_path / "page.html", 1, backport_pull=2, backport_url="javascript:void(0)"))
    assert all(url.startswith("https://example.com/") for url in links(chromium, "body"))


def test_search_and_filters_narrow_the_rows(page, sample):
    page.press("/cve-2026 TRAVERSAL")
    assert refs(page) == named(sample, "traversal")
    page.press("x")
    assert page.texts("#nothing") == ["No changes to show."]
    page.open(sample.page)
    choose(page, "category", "build")
    assert named(sample, "linking")[0] in refs(page) and named(sample, "leak")[0] not in refs(page)
    choose(page, "category", "")
    choose(page, "state", "merged")
    choose(page, "branch", "3.0.x")
    assert refs(page) == named(sample, "redirects")
    assert page.texts("thead th") == ["Change", "3.0.x"]
    choose(page, "state", "blocks")
    assert refs(page) == named(sample, "traversal")


def test_a_row_opens_to_its_rank_prerequisites_and_follow_ups(page, sample):
    assert page.texts(".facts") == []
    for word in ("leak", "linking"):
        page.click(f"{row(sample.pulls[word])} .title")
    leak, linking = (page.texts(f"{row(sample.pulls[word])} section")[0] for word in ("leak", "linking"))
    assert re.search(r"Score 0\.\d\d.*fixes a leak", leak)
    assert f"Needs first{named(sample, 'rework')[0]} Keep idle" in leak
    assert f"Followed up by{named(sample, 'again')[0]} Fix static" in linking


def test_a_blocker_leads_to_its_row_through_any_filter(page, sample):
    choose(page, "state", "released")
    page.click(".card:last-child a.what")
    assert "Blocks release" in page.texts(f"{row(sample.pulls['traversal'])} section")[2]


def test_ticked_rows_give_each_branch_what_it_lacks_in_merge_order(page, sample):
    traversal, linking, streams = (sample.pulls[word] for word in ("traversal", "linking", "streams"))
    for pull in (traversal, linking, streams):
        page.click(f"{row(pull)} input")
    assert commands(page) == [
        f"backportbot pick {linking.number} --to 3.1.x",
        f"backportbot pick {streams.number} {linking.number} --to 3.0.x",
        f"backportbot pick {linking.number} {traversal.number} --to 2.9.x",
    ]
    choose(page, "branch", "2.9.x")
    page.click("[value='--together']")
    (command,) = commands(page)
    picked = sample.run(*shlex.split(command)[1:], "--dry-run")
    assert [(each["pull"], each["status"]) for each in picked.rows] == [
        (linking.number, "clean"),
        (traversal.number, "clean"),
    ]
    page.devtools("Browser.grantPermissions", permissions=["clipboardReadWrite", "clipboardSanitizedWrite"])
    page.click("#copy")
    assert page.value("navigator.clipboard.readText()") == command
    page.click("#clear")
    assert page.texts("#tray") == []


def test_the_keyboard_alone_ticks_and_opens_rows(page, sample):
    page.press("/" + TAB * 5 + " " + DOWN + ENTER)
    assert commands(page) == [f"backportbot pick {sample.pulls['traversal'].number} --to 2.9.x"]
    assert page.texts("tbody:nth-of-type(2) h4")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_fits_a_phone_and_names_each_state_in_words(chromium, sample, scheme):
    page = chromium.open(sample.page, width=340, scheme=scheme)
    page.click("tbody .title")
    page.click("tbody input")
    edges = "[...document.querySelectorAll('.card, .state, section, #tray')].map(e => e.getBoundingClientRect().right)"
    assert max(page.value(edges)) <= 340
    assert [text[2:] for text in page.texts(".state b")] == states(page, "tbody")
    red = int(re.search(r"\d+", page.value("getComputedStyle(document.body).backgroundColor"))[0])
    assert (red < 128) == (scheme == "dark")


def test_peoples_text_stays_text_and_nothing_is_loaded(chromium, empty):
    branch, title = "it's-$HOME&<b>", 'Fix </script><img src=x> `<i>` {{ 7 * 7 }} "&amp;"'
    world = empty.start(FILES, (branch,))
    fix = world.commit("main", title, {"CMakeLists.txt": "project(y)\n"})
    page = chromium.open(written(world, branch))
    assert page.texts("tbody .title") == [title.replace("`", "")]
    assert page.texts("tbody .title code") == ["<i>"]
    assert page.texts("img, i, h3 b") == []
    page.click("tbody input")
    assert shlex.split(commands(page)[0]) == ["backportbot", "pick", fix[:10], "--to", branch]
    assert page.value("performance.getEntriesByType('resource').length") == 0
    assert page.complaints() == []


def test_the_policy_lets_the_page_fetch_nothing(chromium, sample):
    page, asked = chromium.open(sample.page), len(sample.server.log)
    assert page.value("fetch(arguments[0], {mode: 'no-cors'}).then(() => false, () => true)", sample.server.url)
    assert len(sample.server.log) == asked
    assert "Content Security Policy" in " ".join(page.complaints())


def test_of_2000_rows_only_those_near_the_screen_are_laid_out(chromium, tmp_path):
    page = chromium.open(synthetic(tmp_path / "page.html", 2000))
    laid_out = (
        "[...document.querySelectorAll('.summary')].filter(r => r.checkVisibility({contentVisibilityAuto: true}))"
    )
    assert page.value(f"{laid_out}.length") < 100
    page.click("#tick-all")
    assert shlex.split(commands(page)[0])[2:2002] == [str(n) for n in range(1, 2001)]
    page.press("/fault1234.")
    assert (refs(page), page.texts("#count")) == (["#1234"], ["1 of 2000 changes"])


def override(world, text):
    world.configure("")
    (world.clone / ".github/backportbot/page.html.j2").write_bytes(text.encode())


def test_a_project_overrides_some_blocks(chromium, world):
    world.merged("Fix the <b>build</b>", {"CMakeLists.txt": "project(y)\n"})
    override(world, '\ufeff{% extends "default" %}\r\n{% block matrix %}<h5>{{ changes[0].title }}</h5>{% endblock %}')
    page = chromium.open(written(world, "rel"))
    assert (page.texts("h5"), page.texts(".card h3"), page.complaints()) == (["Fix the <b>build</b>"], ["rel"], [])


@pytest.mark.parametrize("template", ["{% if %}", "{{ nothing }}", "{{ project.__class__.__name__ }}"])
def test_a_broken_override_is_named_and_spares_the_last_page(world, template):
    override(world, template)
    (file := world.folder / "release.html").write_text("old")
    ran = world.text("status", "rel", "--html", file)
    assert (ran.code, file.read_text()) == (2, "old")
    assert "page.html.j2" in ran.err


@pytest.mark.parametrize("place", [".", "", "nowhere/release.html", "--offline"])
def test_a_place_that_cannot_hold_the_page_is_refused_at_once(world, place):
    ran = world.text("status", "--html", place)
    assert (ran.code, "Cannot write the page" in ran.err, list(world.server.log)) == (2, True, [])


def test_doctor_names_an_override_that_does_not_compile(world):
    override(world, "{% if %}")
    ran = world.text("doctor")
    assert (ran.code, "page.html.j2" in ran.err) == (2, True)


def test_a_dry_run_writes_no_page(world):
    assert not written(world, "rel", "--dry-run").exists()


def test_a_change_from_before_one_branchs_cut_is_there_and_an_unsuggested_backport_is_open(chromium, empty):
    world = empty.start(FILES, ("1.x",))
    build = world.merged("Fix the build", {"CMakeLists.txt": "project(y)\n"})
    world.cut("2.x")
    feature = world.merged("Add a feature", {"new.txt": lines("new")})
    world.pick(feature, to="2.x")
    world.configure('[branches."2.x"]\n[branches."1.x"]\n')
    page = chromium.open(written(world))
    assert (states(page, row(build)), states(page, row(feature))) == (["merged", "missing"], ["open", "missing"])


def test_a_waiver_given_in_the_same_run_shows_on_the_card(chromium, active):
    fix = active.fix(body="Fixes CVE-2026-10002.")
    active.run("track", "--to", "rel")
    page = chromium.open(written(active, "rel", "--waive", fix.number, "--reason", "not reachable"))
    assert (page.texts(".verdict"), page.texts(".card summary")[0]) == (["✓ Ready"], "1 waived")
    assert (states(page, row(fix)), page.texts(".flag")) == (["missing"], [])


def test_a_blocker_that_was_declined_is_missing_and_can_be_picked(world):
    closed, reverted = (world.fix(name, body=f"Fixes CVE-2026-1000{n}.") for n, name in enumerate("ab"))
    world.merged("Fix c", {"c.txt": lines("c", l3="fixed")}, body="Fixes CVE-2026-10003.", labels=["no-backport"])
    world.run("pick", closed.number, reverted.number, "--to", "rel")
    first, second = world.backports()
    world.repo.close(first)
    world.repo.merge(second)
    world.revert("rel", second.merge_commit, {"b.txt": lines("b")})
    page = written(world, "rel").read_text("utf-8")
    assert re.findall(r'<td data-state="([^"]*)".*blocks.*can-pick', page) == ["missing"] * 3
    assert f"Its backport #{first.number} was closed." in page


@pytest.mark.parametrize("options", [[], ["--offline"]])
def test_a_number_that_only_a_subject_gives_does_not_name_a_change_to_pick(world, options):
    commits = [world.commit("main", f"Fix a crash in {name} (#7)", {f"{name}.c": lines(name)}) for name in "ab"]
    world.git("fetch")
    arguments = re.findall(r'<tbody .*data-argument="(\w+)"', written(world, "rel", *options).read_text("utf-8"))
    checked = world.run("check", *arguments, "--to", "rel", *options)
    assert [row["commits"] for row in checked.rows] == [[commit] for commit in commits]


def test_the_demo_leaves_a_page(chromium, empty):
    empty.text("demo", cwd=empty.folder, env={"TMPDIR": str(empty.folder)})
    (file,) = empty.folder.glob("backportbot-*/release.html")
    assert sorted(chromium.open(file).texts(".card h3")) == ["v1.x", "v2.x"]
    assert "#101" in refs(chromium)
