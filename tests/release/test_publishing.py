"""From a green branch to a published release."""

from tests import events


def test_a_release_names_itself_leads_with_security_and_tells_the_originals(active):
    world, repo = active, active.repo
    assert world.run("release", "rel").json["error"]["code"] == "no_version"
    repo.git("tag", "v1.0.0", world.commit("rel", "Release", {"version": "1\n"}))
    assert world.run("release", "rel").json["error"]["code"] == "nothing_new"
    noted = world.fix("a", body="```release-note\r\nNo longer eats `data`.\r\n```", author="zed")
    risky = world.fix("b", body="This is CVE-2030-1234.")
    quiet = world.fix("c", body="## Release notes\nNone", author="helper[bot]")
    world.run("pick", noted.number, risky.number, quiet.number, "--to", "rel", "--together")
    repo.merge(world.backports()[0])

    def status():
        (comment,) = repo.comments_on(noted.number)
        return comment.body

    assert world.text("release", "rel", "--prerelease").out.startswith("The next version of rel is v1.0.1-rc1.\n")
    assert repo.releases[0]["body"].split("\n\n")[1:] == [
        "### security",
        "- Fix b (CVE-2030-1234, #2, by @contributor)",
        "### fixes",
        "- No longer eats `data`. (#1, by @zed)",
        "### contributors",
        "@contributor, @zed",
    ]
    world.run("track", "--to", "rel")
    assert "released" not in status()
    repo.publish(repo.releases[0])
    world.run("track", "--to", "rel")
    assert "released in [v1.0.1-rc1]" in status()

    assert world.run("release", "rel").json["tag"] == "v1.0.1"
    repo.publish(repo.releases[1])
    assert world.event(*events.SCHEDULE).code == 0
    assert f"released in [v1.0.1]({repo.releases[1]['html_url']})" in status()
    world.event("release", {"action": "published", "release": repo.releases[1]})
    assert not world.server.writes
    world.pick(noted)
    assert "released in [v1.0.1]" in status()
    assert "released in [v1.0.1]" in repo.comments_on(quiet.number)[0].body


def test_a_new_series_starts_at_the_one_before_though_that_was_tagged_on_its_branch(world):
    world.repo.git("tag", "1.0.0", "main")
    world.fix("a")
    world.cut("1.2")
    for tag in ("1.2.0", "1.2.1"):
        world.repo.git("tag", tag, world.commit("1.2", "Release", {"version": f"{tag}\n"}))
    new = world.fix("b")
    world.cut("1.4")
    world.make_clone("--depth=1")
    notes = world.run("notes", "1.4")
    assert (notes.json["since"], [row["pull"] for row in notes.rows]) == ("1.2.0", [new.number])
    assert world.run("notes", "1.2").json["since"] == "1.2.1"
