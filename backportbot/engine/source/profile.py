"""What a language must say of itself. Each module in `languages/` fills in one `Language`."""

import posixpath
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Import(NamedTuple):
    module: str
    member: str | None  # of `from module import member`
    bound: str | None  # the name that it gives the file; an include gives none of its own
    row: int
    statement: range  # the rows of the whole statement
    written: str  # this one item
    is_guarded: bool = False  # under a condition, or a `try`

    @property
    def key(self) -> tuple[str, str | None, str | None]:
        return self.module, self.member, self.bound

    @property
    def root(self) -> str:
        """The word with which its uses start: `os` for `import os.path`."""
        return (self.bound or "").partition(".")[0]


class ModuleSearch(NamedTuple):
    """An import whose file is sought."""

    imported: Import
    user: str  # the path of the file that has it
    read: Callable[[str], str]  # any file of the repository, by path

    @property
    def folders_above(self) -> list[str]:
        """From the user's own folder up to the root."""
        folders = [posixpath.dirname(self.user)]
        while folders[-1]:
            folders.append(posixpath.dirname(folders[-1]))
        return folders


@dataclass(frozen=True, eq=False, kw_only=True)
class Language:
    """Only `name` and the files are required. A guard does as much as the rest allows.

    `names` is a tree-sitter query with these captures:
      @name        every word that names something
      @definition  a name where it is declared, assigned or taken as a parameter
      @member      a name that belongs to an object, though no dot stands before it
      @label       a keyword argument's name or a literal's key, which refers to no variable
      @import      a statement in which every name counts as defined
      @function    what has locals of its own
      @block       what narrows their scope, in a language where a block does
      @prototype   a parameter list whose names nothing outside it sees

    `imports` is one that matches each imported item, with these:
      @import      the whole declaration
      @module      where the item comes from
      @member      what is taken from the module, if not all of it
      @alias       the name that it gets, if it is given one
      @item        the item as it is written, if that is less than the declaration
      @statement   the lines that go when their last item does, if that is less than the declaration
    """

    name: str
    extensions: tuple[str, ...] = ()
    file_names: str = ""  # a pattern, for files that no extension tells

    # Syntax
    grammar: str = ""  # the module of a tree-sitter wheel, and its function: "tree_sitter_go.language"
    validate: Callable[[str], object] | None = None  # a stricter parser, which raises SyntaxError or ValueError
    count_layout_errors: Callable[[str], int] | None = None  # of indentation, which the grammar forgives
    joins_strings: bool = False  # two literals with no comma between them are one

    # Names
    names: str = ""
    sigils: str = ""  # characters around a name that are no part of it
    builtins: frozenset[str] = frozenset()  # all that a file may use without importing it, if that can be listed
    stock_words: str = ""  # what any line may say, besides the grammar's keywords and `plain.COMMON_WORDS`
    declared_in: tuple[str, ...] = ()  # extensions of the files whose names other files can use
    has_block_scope: bool = True  # and a local is only seen below its declaration
    must_import_names: bool = False  # no other file's names are seen bare
    has_untyped_objects: bool = False  # `thing.name` may be anything, whoever else defines `name`
    own_attributes: str = ""  # a pattern for the name in a line that gives a class an attribute or a method
    sees_members_bare: bool = False  # a method uses its object's members with no `this`
    calls_without_brackets: bool = False  # a bare word may be a call as well as a variable
    labels_are_members: bool = False  # the keys of a literal are the fields of a type
    parameters: Literal["positional", "keywords"] | None = None  # how a call must suit its function, if it must
    has_open_prototypes: bool = False  # `f();` declares a function that takes anything

    # Imports
    imports: str = ""
    import_keyword: str = "import"  # every import has it, so the query runs only where it stands
    import_guards: tuple[str, ...] = ()  # nodes that make an import conditional; in any other it is not the file's
    includes: str = ""  # a pattern for a line that pastes in a file, which takes the place of `imports`
    name_of_module: Callable[[str], str | None] = lambda module: None  # what an import with no alias binds
    module_places: Callable[[ModuleSearch], Iterable[str]] | None = None  # paths to try, in order
    files_are_classes: bool = False  # `Name` is seen in its whole folder, and stands in a file of that name
    modules_are_folders: bool = False  # whose files share their names
    refuses_idle_imports: bool = False  # one that nothing uses is an error
    built_for_some: str = ""  # a pattern for the path and text of a file that only some builds have
    test_suffix: str = ""  # of the files of such a folder that only tests see
    open_ended: str = ""  # a pattern for a module that makes names which its text does not show
    import_style: Literal["statements", "block", "includes"] | None = None  # how a fix-up writes one, if it may
