"""What each sign adds to the log odds of a backport. `python -m benchmarks.fit_ranking --write` makes this file."""

from backportbot.sweep.ranking.features import Sign

START = -1.69
BAR = -1.17
WEIGHTS = {
    Sign.FIX_WORD: 0.25,
    Sign.PLAIN_FIX: 0.18,
    Sign.SEVERE_TITLE: 0.69,
    Sign.SEVERE_TEXT: 0.08,
    Sign.MENTIONS_BACKPORT: 1.69,
    Sign.REPORTED: 0.84,
    Sign.LEGAL: 2.19,
    Sign.FOLLOW_UP: 0.43,
    Sign.COSMETIC: -0.30,
    Sign.FEATURE: -0.48,
    Sign.BY_BOT: -2.45,
    Sign.APPLIES: 0.22,
    Sign.LINES_ON_BRANCH: 0.45,
    Sign.UNAFFECTED: -0.38,
    Sign.MISSING_FILE: -0.88,
    Sign.NEW_FILE: -0.53,
    Sign.TESTED_FIX: 0.73,
    Sign.UPKEEP_OF_CI: 0.43,
    Sign.NO_CODE: 0.51,
    Sign.SOON_AFTER_CUT: 1.50,
    Sign.FILE_PRECEDENT: 0.55,
    Sign.AUTHOR_PRECEDENT: 0.32,
    Sign.TITLE_PRECEDENT: 1.44,
    Sign.PREFIX_PRECEDENT: 1.12,
    Sign.USUAL_RATE: 0.15,
}
