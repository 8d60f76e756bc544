"""A place on the forge where people talk."""

from typing import NamedTuple, Self

from backportbot import dialects


class Thread(NamedTuple):
    """A pull request or an issue. Some forges number the two apart, so a number alone names neither."""

    number: int
    is_pull: bool

    @classmethod
    def of_pull(cls, number: int) -> Self:
        return cls(number, is_pull=True)

    @classmethod
    def of_issue(cls, number: int) -> Self:
        return cls(number, is_pull=False)

    def __str__(self) -> str:
        """How text refers to it, so that the forge links it."""
        dialect = dialects.current()
        return dialect.pull(self.number) if self.is_pull else dialect.issue(self.number)
