"""The stand-in's values in GitHub's JSON. They hold the fields that a client of this kind reads."""

import zlib


def time(moment):
    return moment and moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def user(login):
    return login and {
        "login": login,
        "id": zlib.crc32(login.encode()),
        "type": "Bot" if login.endswith("[bot]") else "User",
    }


def repository(repo):
    owner, name = repo.name.split("/")
    return {
        "full_name": repo.name,
        "name": name,
        "owner": user(owner),
        "default_branch": "main",
        "has_issues": repo.has_issues,
    }


def label(name):
    return {"name": name, "color": "ededed", "description": ""}


def _thread(repo, thread):
    milestone = thread.milestone and {
        "number": repo.milestones.index(thread.milestone) + 1,
        "title": thread.milestone,
        "description": None,
    }
    return {
        "number": thread.number,
        "node_id": f"{repo.name}:{thread.number}",
        "html_url": f"{repo.hub.url}/{repo.name}/{'pull' if thread.base else 'issues'}/{thread.number}",
        "title": thread.title,
        "body": thread.body,
        "user": user(thread.author),
        "state": "closed" if thread.closed else "open",
        "labels": list(map(label, thread.labels)),
        "locked": thread.locked,
        "milestone": milestone,
        "assignees": list(map(user, thread.assignees)),
        "created_at": time(thread.created),
        "updated_at": time(thread.updated),
        "closed_at": time(thread.closed),
    }


def issue(repo, thread):
    shape = _thread(repo, thread) | {"comments": len(repo.comments_on(thread.number))}
    return shape | ({"pull_request": {"html_url": shape["html_url"]}} if thread.base else {})


def pull(repo, thread, whole=False):
    repo.follow_head(thread)
    home = repo.hub.find(thread.head_repository)
    shape = _thread(repo, thread) | {
        "draft": thread.draft,
        "requested_reviewers": list(map(user, thread.reviewers)),
        "base": {"ref": thread.base, "repo": repository(repo)},
        "head": {"ref": thread.head, "sha": thread.head_commit, "repo": home and repository(home)},
        "merged_at": time(thread.closed) if thread.merge_commit else None,
        # Until the merge, this names a test merge.
        "merge_commit_sha": thread.merge_commit or thread.head_commit,
    }
    if whole:
        shape |= {
            "commits": len(thread.commits),
            "merged": bool(thread.merge_commit),
            "merged_by": user(thread.merged_by),
        }
        shape["mergeable"] = None if thread.closed else repo.is_mergeable(thread)
    return shape


def comment(repo, item):
    page = "pull" if repo.threads[item.number].base else "issues"
    return {
        "id": item.id,
        "body": item.body,
        "user": user(item.author),
        "created_at": time(item.created),
        "html_url": f"{repo.hub.url}/{repo.name}/{page}/{item.number}#issuecomment-{item.id}",
        "issue_url": f"{repo.hub.url}/api/v3/repos/{repo.name}/issues/{item.number}",
        "reactions": {"total_count": len(item.reactions)},
    }
