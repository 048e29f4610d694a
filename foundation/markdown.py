"""Users' text in a Markdown file. What a viewer would run or fetch is escaped, and all else is left as it was typed."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_OPENER = re.compile(r"(\\*)([<\[])")
_ODD_SCHEME = re.compile(r"(?!https?:|mailto:)[^/?#]*:", re.IGNORECASE)


def as_text(text: str) -> str:
    # Text that merely looks escaped is escaped again, or reading it back would change it.
    return _escaped(text) if _is_active(text) or from_text(text) != text else text


def from_text(written: str) -> str:
    """Undoes `as_text`, and nothing else."""
    text = _OPENER.sub(lambda found: "\\" * (len(found[1]) // 2) + found[2], written)
    return text if text != written and _escaped(text) == written and as_text(text) == written else written


def _escaped(text: str) -> str:
    return _OPENER.sub(r"\1\1\\\2", text)


def _is_active(text: str) -> bool:
    if "<" not in text and "[" not in text:
        return False
    # A block of code shelters its content only where it starts a line, so the text is read both ways.
    return any(_renders_active(placed) for placed in (text, f"label {text}"))


def _renders_active(text: str) -> bool:
    found: dict[str, Any] = {}
    tokens = [token for block in _parser().parse(text, found) for token in (block, *(block.children or ()))]
    return bool(found.get("references")) or any(
        token.type in ("html_block", "html_inline", "image") or _ODD_SCHEME.match(str(token.attrGet("href") or ""))
        for token in tokens
    )


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Credulous(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            return True

    return Credulous("commonmark")
