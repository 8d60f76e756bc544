"""On GitLab the bot speaks of merge requests, and people's own words stay as they are."""

from tests.world import lines

THEIRS = "Mend the pull request parser"


def test_what_is_posted_and_printed_says_merge_request(lab):
    lab.configure('[branches.rel]\nsince = "2020-01-01"\n')
    lab.commit("rel", "Diverge", {"b.txt": lines("b", l3="other")})
    clean, stuck = lab.fix("a", title=THEIRS), lab.fix("b")
    page = lab.folder / "page.html"
    runs = [
        lab.pick(clean),
        lab.pick(stuck),
        lab.text("track", lab.repo.issues()[0].number),
        lab.text("why", stuck.number),
        lab.text("why", "rel..main"),
        lab.text("status", "--html", page),
        lab.text("doctor"),
    ]
    posted = [each.body for each in (*lab.repo.comments, *lab.backports(), *lab.repo.issues())]
    said = " ".join(" ".join([*(ran.out + ran.err for ran in runs), *posted, page.read_text("utf-8")]).split())
    assert "pull request" not in said.replace(THEIRS, "")
    assert all(words in said for words in ("open a merge request", "in one merge request", "Name one merge request"))
    assert THEIRS in lab.backports()[0].title


def test_a_template_can_ask_for_the_word(lab):
    lab.configure("", body="This {{ pull_noun }} is no pull request.")
    lab.pick(lab.fix())
    assert "This merge request is no pull request." in lab.backports()[0].body
