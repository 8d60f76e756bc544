"""Sizes past which work is refused or cut short."""

LABEL_LENGTH = 50  # the least that any forge allows
COMMITS_PER_CHANGE = 2_000
FILES_PER_CHANGE = 50_000
RENAME_CANDIDATES = 500
TARGETS_PER_COMMAND = 50
OPEN_PULLS_COMPARED = 200
OUTLOOKS = 100
RESOLVED_FILE_BYTES = 2_000_000
RESOLVED_HUNK_LINES = 3_000
PLACINGS_BY_SYNTAX = 100_000  # the items that a fix adds to a list or block and takes from it, times all its items
PARSED_LINE_LENGTH = 10_000
FITTED_FILES = 1_000
COMPARED_FILE_BYTES = 4_000_000
REMEMBERED_FILES = 200  # of a commit whose merges are kept between runs
COMPANION_CANDIDATES = 12  # the latest earlier changes to the same files, in one `pick`
COMPANIONS_TRIED = 24  # of those and what they need, each left out to see whether a change does without it
PREREQUISITE_CANDIDATES = 1_000
PREREQUISITE_LINES = 10_000  # in one commit; past it, adapting the fix is less work than reviewing that
PREREQUISITE_REPLAYS = 600
BUSY_CHANGELOG_COMMITS = 100  # that the branch lacks; past it, only one of the latest is tried for a conflict there
SCREENFUL = 20  # rows for each branch
EXPLAINED_ON_THE_PAGE = 3  # conflicts of each branch whose prerequisites are looked for, unless more block it
TRACED_BY_LINES = 100  # changes in one `check` or `pick`; more go by their messages alone
TRACED_IN_A_PICK = 100  # commits before a change, in which the writers of its lines are looked for
TRACED_IN_A_CHECK = 2_000
TRACED_SINCE_THE_CUT = (
    3_000  # commits before the oldest change, among which a cause that the branch lacks is looked for
)
COMMITS_INSPECTED = 10  # of a branch, that only resemble a change in their subject or lines
FILES_OF_A_SECOND_TRY = 100  # a wider commit must bring back half of a reverted change in that change's own files
HOMES_OF_A_FILE = 30  # to which its code is followed
REBASED_COMMITS = 20  # of one backport, which are inspected
COMMITS_AROUND_A_CAUSE = 50  # in a merge that is looked for as a whole
COMMITS_OF_A_BUMP = 3  # between a branch and a release that is tagged beside it
DESCRIBED = 100  # later changes, whose pull requests are read in the search for follow-ups
SEARCHED_PULLS = 500  # the latest, whose descriptions `find` reads
FOUND = 50
UNLISTED_BRANCHES = 5  # the newest, where the config lists none as active
CACHE_BYTES = 256_000_000
MODEL_REQUESTS = 60  # in one run
MODEL_CHARACTERS = 2_000_000  # sent in one run
RANKED_BY_A_MODEL = 1_000  # changes for one branch, the best by our own ranking
READ_FOR_NOTES = 300  # changes after a fix, for a note that names its advisory
