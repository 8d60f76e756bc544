"""The stand-in's state as GitLab's JSON. tests/forge/test_recordings.py compares it with real answers."""

from datetime import UTC, datetime

from tests.gitlab_standin.state import BOT, PENDING


def time(moment):
    return moment and moment.strftime("%Y-%m-%dT%H:%M:%S.000Z")


def web(repo, path=""):
    return f"{repo.hub.url}/{repo.name}" + (f"/-/{path}" if path else "")


def user(hub, name):
    """As it appears inside other things, where nothing says whether it is a bot."""
    if name is None:
        return None
    fields = {"state": "active", "avatar_url": f"{hub.url}/uploads/avatar.png", "web_url": f"{hub.url}/{name}"}
    return {"id": hub.user_ids[name], "username": name, "name": name.title()} | fields


def account(hub, name):
    return user(hub, name) | {"bot": name == BOT, "public_email": ""}


def member(repo, name):
    return user(repo.hub, name) | {"access_level": repo.levels[name], "expires_at": None, "membership_state": "active"}


def project(repo, viewer=None):
    group, _, path = repo.name.rpartition("/")
    access = {"access_level": repo.level(viewer), "notification_level": 3} if repo.level(viewer) else None
    basic = _project_basics(repo) | {
        "path": path,
        "namespace": {"id": 9, "kind": "group", "path": group.rpartition("/")[2], "full_path": group},
        "visibility": repo.visibility,
        "archived": False,
        "issues_enabled": repo.has_issues,
        "issues_access_level": "enabled" if repo.has_issues else "disabled",
        "merge_requests_enabled": True,
        "merge_requests_access_level": "enabled",
        "jobs_enabled": True,
        "builds_access_level": "enabled",
        "ci_config_path": None,
        "merge_method": repo.merge_method,
        "squash_option": "default_off",
        "only_allow_merge_if_pipeline_succeeds": repo.needs_green_pipeline,
        # A project's token is a member of the project. People here inherit their level from the group.
        "permissions": {
            "project_access": access if viewer == BOT else None,
            "group_access": None if viewer == BOT else access,
        },
    }
    return basic | ({"forked_from_project": _project_basics(repo.parent)} if repo.parent else {})


def _project_basics(repo):
    return {
        "id": repo.id,
        "name": repo.name.rpartition("/")[2],
        "path_with_namespace": repo.name,
        "default_branch": "main",
        "web_url": web(repo),
        "http_url_to_repo": f"{web(repo)}.git",
    }


def milestone(repo, title):
    if title is None:
        return None
    iid = list(repo.milestones).index(title) + 1
    fields = {"project_id": repo.id, "state": "active", "web_url": web(repo, f"milestones/{iid}")}
    return {"id": repo.milestones[title], "iid": iid, "title": title} | fields


def label(repo, name):
    if name not in repo.labels:  # deleted since
        return None
    return {"id": repo.labels[name], "name": name, "color": "#6699cc", "description": repo.label_descriptions.get(name)}


def _thread(repo, thread):
    short, assignees = f"{'!' if thread.base else '#'}{thread.number}", [user(repo.hub, n) for n in thread.assignees]
    return {
        "id": thread.id,
        "iid": thread.number,
        "project_id": repo.id,
        "title": thread.title,
        "description": thread.body,
        "state": thread.state,
        "created_at": time(thread.created),
        "updated_at": time(thread.updated),
        "closed_at": None if thread.landed else time(thread.closed),
        "closed_by": user(repo.hub, thread.closed_by),
        "author": user(repo.hub, thread.author),
        "assignee": assignees[0] if assignees else None,
        "assignees": assignees,
        "labels": sorted(thread.labels),
        "milestone": milestone(repo, thread.milestone),
        "discussion_locked": thread.locked or None,
        "user_notes_count": len(repo.comments_on(thread)),
        "references": {"short": short, "relative": short, "full": repo.name + short},
        "web_url": web(repo, f"{'merge_requests' if thread.base else 'issues'}/{thread.number}"),
    }


def issue(repo, thread):
    return _thread(repo, thread) | {"confidential": thread.confidential, "moved_to_id": None, "issue_type": "issue"}


def listed_request(repo, pull):
    """Lists leave out the pipeline and the diff."""
    status, source = repo.merge_status(pull), repo.hub.find(pull.head_repository)
    has_conflicts = not repo.is_mergeable(pull) if status == "draft_status" else status == "conflict"
    return _thread(repo, pull) | {
        "reference": f"!{pull.number}",
        "source_branch": pull.head,
        "target_branch": pull.base,
        "source_project_id": source and source.id,
        "target_project_id": repo.id,
        "sha": pull.head_commit,
        "merge_commit_sha": pull.merge_commit,
        "squash_commit_sha": pull.squash_commit,
        "squash": pull.squash,
        "draft": pull.draft,
        "work_in_progress": pull.draft,
        "merged_at": time(pull.closed) if pull.landed else None,
        "merged_by": user(repo.hub, pull.merged_by),
        "merge_user": user(repo.hub, pull.merged_by or pull.auto_merge),
        "merge_when_pipeline_succeeds": bool(pull.auto_merge),
        "merge_status": "cannot_be_merged" if has_conflicts else "can_be_merged",
        "detailed_merge_status": status,
        "has_conflicts": has_conflicts,
        "force_remove_source_branch": pull.removes_head,
        "reviewers": [user(repo.hub, name) for name in pull.reviewers],
    }


def request(repo, pull, viewer):
    head = repo.head_pipeline(pull)
    return listed_request(repo, pull) | {
        "diff_refs": {"base_sha": pull.base_commit, "start_sha": pull.base_commit, "head_sha": pull.head_commit},
        "head_pipeline": head and pipeline(repo, head),
        "pipeline": head and pipeline(repo, head),
        "merge_error": None,
        "user": {"can_merge": repo.may_merge(viewer, pull.base)},
    }


def note(repo, written):
    return {
        "id": written.id,
        "type": None,
        "body": written.body,
        "author": user(repo.hub, written.author),
        "created_at": time(written.created),
        "updated_at": time(written.updated),
        "system": written.system,
        "internal": written.internal,
        "confidential": written.internal,
        "resolvable": False,
        "project_id": repo.id,
        "noteable_id": written.thread.id,
        "noteable_iid": written.thread.number,
        "noteable_type": "MergeRequest" if written.thread.base else "Issue",
    }


def note_event(repo, written):
    """`target_iid` is the note's id again. Only `note` says which thread it is on."""
    return {
        "id": written.id + 500_000,
        "project_id": repo.id,
        "action_name": "commented on",
        "target_id": written.id,
        "target_iid": written.id,
        "target_type": "Note",
        "target_title": written.thread.title,
        "author_id": repo.hub.user_ids[written.author],
        "author": user(repo.hub, written.author),
        "author_username": written.author,
        "created_at": time(written.created),
        "note": note(repo, written),
    }


def award(repo, written, reaction):
    award_id, name, by = reaction
    fields = {"awardable_id": written.id, "awardable_type": "Note", "created_at": time(written.updated)}
    return {"id": award_id, "name": name, "user": user(repo.hub, by)} | fields


def resource_event(repo, thread, event):
    event_id, kind, action, name, by, moment = event
    fields = {"id": event_id, "user": user(repo.hub, by), "created_at": time(moment), "resource_id": thread.id}
    fields["resource_type"] = "MergeRequest" if thread.base else "Issue"
    if kind == "state":
        return fields | {"state": action, "source_commit": name}
    return fields | {"action": action, kind: (label if kind == "label" else milestone)(repo, name)}


def commits(repo, ids):
    keys = ("id", "parent_ids", "author_name", "author_email", "authored_date")
    keys += ("committer_name", "committer_email", "committed_date", "title", "message")
    layout = "--format=%H%n%P%n%an%n%ae%n%aI%n%cn%n%ce%n%cI%n%s%n%B"
    records = repo.git("log", "-z", "--no-walk=unsorted", layout, *ids).split("\0")[:-1] if ids else []
    found = [dict(zip(keys, record.split("\n", 9), strict=True)) for record in records]
    for one in found:
        one |= {key: f"{one[key][:19]}.000{one[key][19:]}" for key in ("authored_date", "committed_date")}
        one |= {"short_id": one["id"][:8], "parent_ids": one["parent_ids"].split()}
        one |= {"created_at": one["committed_date"], "web_url": web(repo, f"commit/{one['id']}")}
    return found


def stored_commit(commit):
    """A merge request's own record of a commit has no parents, and no time zone."""
    keys = ("authored_date", "committed_date", "created_at")
    return (
        commit | {key: time(datetime.fromisoformat(commit[key]).astimezone(UTC)) for key in keys} | {"parent_ids": []}
    )


def pipeline(repo, run):
    return {
        "id": run.id,
        "iid": repo.pipelines.index(run) + 1,
        "project_id": repo.id,
        "sha": run.commit,
        "ref": run.ref,
        "status": run.status,
        "source": run.source,
        "created_at": time(run.created),
        "updated_at": time(run.created),
        "web_url": web(repo, f"pipelines/{run.id}"),
    }


def _build(run, job):
    fields = {"ref": run.ref, "created_at": time(run.created), "allow_failure": job.allow_failure}
    finished = None if job.status in (*PENDING, "manual") else time(run.created)
    return {"id": job.id, "name": job.name, "status": job.status, "finished_at": finished} | fields


def job(repo, run, one):
    fields = {"stage": "test", "pipeline": pipeline(repo, run), "web_url": web(repo, f"jobs/{one.id}")}
    return _build(run, one) | fields | {"commit": {"id": run.commit}}


def status(repo, run, one):
    """GitLab's own jobs are among a commit's statuses, with no URL."""
    url = f"{repo.hub.url}/outside/{one.id}" if one.is_external else None
    fields = {"description": None, "author": user(repo.hub, "maintainer"), "pipeline_id": run.id}
    return _build(run, one) | fields | {"sha": run.commit, "target_url": url}


def release(repo, made):
    tag = made["tag_name"]
    return {key: made[key] for key in ("tag_name", "name", "description")} | {
        "author": user(repo.hub, made["author"]),
        "created_at": time(made["created"]),
        "released_at": time(made["created"]),
        "upcoming_release": False,
        "commit": commits(repo, [f"refs/tags/{tag}"])[0],
        "tag_path": f"/{repo.name}/-/tags/{tag}",
        "_links": {"self": web(repo, f"releases/{tag}")},
    }
