"""Config keys that say one thing in several ways."""

import pytest

from backportbot import config


def settings(**keys):
    return config.load(overrides={"pull_request": keys}).pull_request


def test_globs_match_whole_labels_in_any_case_and_expressions_match_anywhere():
    patterns = settings(copy_labels=["area/*", "bug"], copy_label_patterns=["P[01]"]).copied_labels
    labels = ["Area/net", "subarea/net", "BUG", "bugs", "is P1", "p1"]
    assert [label for label in labels if any(each.search(label) for each in patterns)] == ["Area/net", "BUG", "is P1"]


@pytest.mark.parametrize(
    ("keys", "asked", "assigned"),
    [
        ({}, "APPROVERS", ""),
        ({"request_reviews": False, "author_reviews": True, "copy_assignees": True}, "AUTHOR", "ASSIGNEES"),
        ({"copy_requested_reviewers": True, "assign_author": True}, "APPROVERS PENDING_REVIEWERS", "AUTHOR"),
        ({"copy_all_reviewers": True}, "APPROVERS PENDING_REVIEWERS PAST_REVIEWERS", ""),
    ],
)
def test_the_keys_about_people_fold_into_two_sets(keys, asked, assigned):
    found = settings(**keys)
    assert {people.name for people in found.asked_to_review} == set(asked.split())
    assert {people.name for people in found.assigned} == set(assigned.split())
