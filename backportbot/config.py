"""Settings: the shipped config.toml, with the user's file laid over it."""

import re
import tomllib
from enum import Enum, auto
from fnmatch import translate
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn, TypeVar

import msgspec
from msgspec import Meta, Struct

from backportbot import limits
from backportbot.errors import SettingsError

USER_CONFIG = ".github/backportbot.toml"

_FilledText = Annotated[str, Meta(min_length=1)]
Label = Annotated[str, Meta(min_length=1, max_length=limits.LABEL_LENGTH)]
Count = Annotated[int, Meta(ge=0)]
_FilledTexts = tuple[_FilledText, ...]
T = TypeVar("T")


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class RepositorySettings(_Table, frozen=True):
    forge: Literal["", "github", "gitlab", "forgejo", "gitea"]
    trunk: str
    remote: str
    push_remote: str
    upstream: str
    bots: _FilledTexts
    templates: _FilledText


class BranchSettings(_Table, frozen=True):
    since: str = ""
    issue: Count = 0
    frozen: bool = False
    required_jobs: _FilledTexts = ()


class TargetSettings(_Table, frozen=True):
    label_patterns: _FilledTexts
    request_label: str
    milestone_patterns: _FilledTexts
    skip_labels: _FilledTexts
    aliases: dict[str, _FilledTexts]
    label_map: dict[str, str | list[str]]


class PickSettings(_Table, frozen=True):
    sign_off: bool
    branch_name: str
    max_pulls: Count
    committer_name: str
    committer_email: str
    commit_via: Literal["auto", "api", "git"]


class Participants(Enum):
    """People who had a part in the original pull request."""

    AUTHOR = auto()
    ASSIGNEES = auto()
    APPROVERS = auto()
    PENDING_REVIEWERS = auto()
    PAST_REVIEWERS = auto()


class PullRequestSettings(_Table, frozen=True):
    """Several keys say one thing in two ways. The properties fold them, and are what the bot reads."""

    label: Label
    resolved_label: Label
    conflict_label: Label
    request_reviews: bool
    copy_labels: _FilledTexts
    copy_milestone: bool
    copy_assignees: bool
    auto_merge: bool
    merge_method: Literal["squash", "rebase", "merge"]
    title: str
    body: str
    add_labels: tuple[Label, ...]
    copy_label_patterns: _FilledTexts
    assignees: _FilledTexts
    assign_author: bool
    reviewers: _FilledTexts
    team_reviewers: _FilledTexts
    author_reviews: bool
    copy_requested_reviewers: bool
    copy_all_reviewers: bool

    @property
    def copied_labels(self) -> list[re.Pattern[str]]:
        """A label is copied when a search for any of these finds it."""
        globs = [re.compile(rf"\A{translate(glob)}", re.I) for glob in self.copy_labels]
        return [*globs, *map(re.compile, self.copy_label_patterns)]

    @property
    def asked_to_review(self) -> set[Participants]:
        wanted = {
            Participants.AUTHOR: self.author_reviews,
            Participants.APPROVERS: self.request_reviews,
            Participants.PENDING_REVIEWERS: self.copy_requested_reviewers or self.copy_all_reviewers,
            Participants.PAST_REVIEWERS: self.copy_all_reviewers,
        }
        return {people for people, is_wanted in wanted.items() if is_wanted}

    @property
    def assigned(self) -> set[Participants]:
        wanted = {Participants.AUTHOR: self.assign_author, Participants.ASSIGNEES: self.copy_assignees}
        return {people for people, is_wanted in wanted.items() if is_wanted}


class StatusLabels(_Table, frozen=True):
    queued: str
    conflict: str
    failed: str
    open: str
    done: str
    dropped: str


class TestingLabels(_Table, frozen=True):
    work_in_progress: Label
    awaiting_testing: Label
    awaiting_response: Label
    awaiting_merge: Label
    awaiting_review: Label


class Testing(_Table, frozen=True):
    scope: Literal["release", "all"]
    ignored_jobs: _FilledTexts
    retest_command: str
    labels: TestingLabels


class Tracking(_Table, frozen=True):
    create: bool
    label: str
    tick_boxes: bool
    announce: bool


class OwnerSettings(_Table, frozen=True):
    notify: Literal["mention", "assign", "off"]
    remind_after_days: Annotated[int, Meta(ge=0, le=3650)]


class SweepSettings(_Table, frozen=True):
    categories: _FilledTexts
    open: tuple[Literal["requested", "follow-up", "fix"], ...]
    fix_words: _FilledTexts
    fix_labels: _FilledTexts


class ConflictSettings(_Table, frozen=True):
    resolve: bool
    last_resort: bool
    draft: bool
    max_prerequisites: Count
    verify: tuple[str, ...]
    generate: tuple[str, ...]
    resolver: tuple[str, ...]
    resolver_rounds: Annotated[int, Meta(ge=1, le=20)]
    timeout: Annotated[int, Meta(ge=1)]
    changelogs: _FilledTexts
    generated: _FilledTexts
    optional: _FilledTexts
    manual: _FilledTexts


class ReleaseSettings(_Table, frozen=True):
    version_files: _FilledTexts
    command: tuple[str, ...]


class Network(_Table, frozen=True):
    max_wait: Count
    timeout: Annotated[int, Meta(ge=1)]


class Category(_Table, frozen=True):
    enabled: bool = True
    # Unset differs from empty: it leaves a built-in category to its own judgement.
    paths: _FilledTexts | None = None
    title_words: _FilledTexts | None = None
    labels: _FilledTexts = ()
    test_labels: tuple[Label, ...] = ()
    required_jobs: _FilledTexts = ()


class Config(_Table, frozen=True):
    repository: RepositorySettings
    branches: dict[str, BranchSettings]
    targets: TargetSettings
    pick: PickSettings
    pull_request: PullRequestSettings
    status_labels: StatusLabels
    testing: Testing
    tracking: Tracking
    owners: OwnerSettings
    sweep: SweepSettings
    conflicts: ConflictSettings
    release: ReleaseSettings
    network: Network
    categories: dict[str, Category]

    def branch(self, name: str) -> BranchSettings:
        return self.branches.get(name) or BranchSettings()


_NAMED_TABLES: dict[str, type[_Table]] = {"branches": BranchSettings, "categories": Category}


def shipped(name: str) -> Path:
    """A data file: inside the package when installed from a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).exists() else package.parent / name


_CHOICES = (
    ("repository", "forge"),
    ("pick", "commit_via"),
    ("pull_request", "merge_method"),
    ("testing", "scope"),
    ("owners", "notify"),
    ("sweep", "open"),
)


def load(content: bytes = b"", origin: str = USER_CONFIG, overrides: dict[str, Any] | None = None) -> Config:
    """The settings from a file's `content`; `overrides` come from flags or Action inputs."""
    try:
        settings = _parse(shipped("config.toml").read_bytes())
        for layer in (_parse(content), overrides or {}):
            settings = _overlay(settings, layer)
        _lower_choices(settings)
        # msgspec's messages leave out the keys of a dict, so these are converted one by one.
        for table, kind in _NAMED_TABLES.items():
            for name, value in _convert(settings[table], dict[str, Any], table).items():
                _convert(value, kind, f'{table}."{name}"')
        config = _convert(settings, Config, "")
        _check(config)
    except UnicodeDecodeError:
        raise SettingsError("bad_config", f"{origin} is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise SettingsError("bad_config", f"{origin}: {error}") from None
    return config


def known_keys(section: type[_Table] = Config, prefix: str = "") -> list[str]:
    keys = []
    for field in msgspec.structs.fields(section):
        if section is Config and field.name in _NAMED_TABLES:
            keys += known_keys(_NAMED_TABLES[field.name], f"{field.name}.NAME.")
        elif isinstance(field.type, type) and issubclass(field.type, _Table):
            keys += known_keys(field.type, f"{prefix}{field.name}.")
        else:
            keys.append(prefix + field.name)
    return keys


def _parse(content: bytes) -> dict[str, Any]:
    try:
        # No setting is a float, and an unquoted 3.10 must not become 3.1.
        parsed: dict[str, Any] = msgspec.to_builtins(tomllib.loads(content.decode("utf-8-sig"), parse_float=str))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f'not valid TOML: {error}. Text needs straight quotes, as in key = "value".') from None
    return parsed


def _overlay(below: Any, above: Any) -> Any:
    if isinstance(above, dict):
        below = below if isinstance(below, dict) else {}
        return below | {key.strip(): _overlay(below.get(key.strip()), value) for key, value in above.items()}
    if isinstance(above, list):
        return [_overlay(None, value) for value in above]
    return above.strip() if isinstance(above, str) else above


def _lower_choices(settings: dict[str, Any]) -> None:
    """A word from a fixed set means the same in any letter case."""
    for table, key in _CHOICES:
        value = settings[table].get(key) if isinstance(settings[table], dict) else None
        if isinstance(value, str):
            settings[table][key] = value.lower()
        elif isinstance(value, list):
            settings[table][key] = [str(word).lower() for word in value]


def _convert(value: Any, kind: type[T], table: str) -> T:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        place = (table + path.rstrip("`")).strip(".")
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
            _refuse_key(unknown[1], place, dotted=bool(table) and isinstance(value[unknown[1]], dict))
        raise ValueError(f"wrong value for {place}: {problem}. docs/config.md has an example of each key.") from None


def _refuse_key(key: str, place: str, *, dotted: bool) -> NoReturn:
    from difflib import get_close_matches

    if dotted:
        raise ValueError(f'a name with a dot needs quotes: write [{place[:-1]}.{key}"].')
    by_name: dict[str, list[str]] = {}
    for known in [*Config.__struct_fields__, *known_keys()]:
        by_name.setdefault(known.rpartition(".")[2], []).append(known)
    close = get_close_matches(key.lower(), by_name, n=1)
    cure = f"Did you mean {' or '.join(by_name[close[0]])}?" if close else "docs/config.md lists the keys."
    raise ValueError(f"unknown key {f'{place}.{key}'.lstrip('.')}. {cure}")


def _check(config: Config) -> None:
    for key in ("label_patterns", "milestone_patterns"):
        for pattern in getattr(config.targets, key):
            if not _compiled(f"targets.{key}", pattern).groups:
                raise ValueError(f"targets.{key}: {pattern!r} needs a group, such as (.+), around the branch.")
    for pattern in config.pull_request.copy_label_patterns:
        _compiled("pull_request.copy_label_patterns", pattern)
    for pattern, meant in config.targets.label_map.items():
        branch = meant if isinstance(meant, str) else ", ".join(meant)
        if max(map(int, re.findall(r"\$(\d)", branch)), default=0) > _compiled("targets.label_map", pattern).groups:
            raise ValueError(f"targets.label_map: {branch!r} names a group that {pattern!r} does not have.")
    _check_fields("pick.branch_name", config.pick.branch_name, "{source}", "{target}")
    _check_fields("targets.request_label", config.targets.request_label, "{branch}")
    _check_fields("tracking.label", config.tracking.label, "{branch}")
    for state, label in msgspec.structs.asdict(config.status_labels).items():
        _check_fields(f"status_labels.{state}", label, "{branch}")
    for name in config.sweep.categories:
        if name not in config.categories:
            raise ValueError(f"sweep.categories: no category is named {name!r}. Known: {', '.join(config.categories)}.")


def _compiled(key: str, pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{key}: {pattern!r} is not a regular expression: {error}.") from None


def _check_fields(key: str, text: str, *fields: str) -> None:
    if sorted(re.findall(r"\{[^{}]*\}", text)) != sorted(fields):
        raise ValueError(f"{key}: {text!r} must hold {' and '.join(fields)} once, and no other field, to be unique.")
