"""The code blocks of the manual."""

from dataclasses import dataclass

from markdown_it import MarkdownIt

from tests.product import ROOT

PAGES = sorted([ROOT / "README.md", ROOT / "client/README.md", *(ROOT / "docs").rglob("*.md")])


@dataclass(frozen=True)
class Example:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    def execute(self, **names):
        """Run a Python example among the names that its reader is meant to supply, and return all names after it."""
        exec(compile("\n" * self.line + self.text, str(ROOT / self.page), "exec"), names)
        return names


EXAMPLES = [
    Example(page.relative_to(ROOT).as_posix(), token.map[0] + 1, token.info.strip(), token.content)
    for page in PAGES
    for token in MarkdownIt().parse(page.read_text())
    if token.type == "fence"
]


class Shelf:
    """The examples in one language. Tests take theirs when they are collected, so a new one with no test is noticed."""

    def __init__(self, language):
        self._examples = [example for example in EXAMPLES if example.language == language]
        self.untested = set(self._examples)

    def take(self, containing):
        found = [example for example in self._examples if containing in example.text]
        assert found, f"no example contains {containing!r}"
        self.untested -= set(found)
        return found
