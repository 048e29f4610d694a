"""Headings and list items, as in an AGENTS.md. A paragraph of its own is a rule too."""

import re
from collections.abc import Iterable, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

from curation.ace.bullets import ID_PATTERN, Bullet, by_section
from curation.ace.dialects.parsed import Parsed
from foundation.markdown import as_text, from_text

_MARKER = re.compile(r"\s*(?:[-*+]|[0-9]+[.)])(?: {1,4}(?! )|\s|$)")
_ID = re.compile(rf"\[(?P<id>(?=\S+-[0-9]+\]){ID_PATTERN})\]\s|<!-- id: (?P<opaque>{ID_PATTERN}) -->\s")
_PASTED_MARKER = re.compile(r"^(?:(#{1,6}|[-*+]|[0-9]+[.)])\xa0|•\s)", re.MULTILINE)
_FRONT_MATTER = re.compile(r"---\n(?:[\w-]+:.*\n|[ \t].*\n)+---\n")


def read_markdown(text: str) -> Parsed:
    if front := _FRONT_MATTER.match(text):
        text = "\n" * front[0].count("\n") + text[front.end() :]
    # Text pasted from a page or a word processor has dots for dashes, and no-break spaces after its markers.
    text = _PASTED_MARKER.sub(lambda marker: f"{marker[1] or '-'} ", text)
    lines = text.split("\n")
    tokens = MarkdownIt("commonmark").disable("inline").parse(text)
    parsed, section = Parsed("markdown"), ""
    blocks: list[tuple[int, str, str]] = []
    introduced = False  # whether the last block was prose that a code block may belong to
    for at, token in enumerate(tokens):
        if token.map is None:
            continue
        begin, end = token.map
        if token.type == "heading_open" and token.level == 0:
            section, introduced = parsed.open_section(from_text(tokens[at + 1].content)), False
        elif token.type == "list_item_open" and token.level == 1:
            blocks.append((begin, section, _item(lines[begin:end])))
            introduced = True
        elif token.level == 0 and _is_prose(token):
            body = "\n".join(lines[begin:end])
            if introduced and token.type in ("fence", "code_block"):
                begin, _, lead = blocks.pop()
                body = f"{lead.rstrip()}\n{body}"
            blocks.append((begin, section, body))
            introduced = True
    for begin, section, body in blocks:
        named = _ID.match(body)
        bullet_id = (named["id"] or named["opaque"]) if named else ""
        parsed.add(f"line {begin + 1}", section, from_text(body[named.end() :]) if named else body, bullet_id)
    return parsed


def _is_prose(token: Token) -> bool:
    if token.type == "html_block":
        return not token.content.lstrip().startswith("<!--")
    return token.type in ("paragraph_open", "fence", "code_block", "blockquote_open")


def _item(lines: Sequence[str]) -> str:
    """The item as it was typed, nested lists and all, without its marker and indent."""
    marker = _MARKER.match(lines[0])
    indent = marker.end() if marker else 0
    return "\n".join([lines[0][indent:], *(re.sub(rf"^(?: {{1,{indent or 1}}}|\t)", "", line) for line in lines[1:])])


def write_markdown(bullets: Iterable[Bullet]) -> str:
    sections = by_section(bullets).items()
    return "\n".join(f"## {_heading(as_text(name))}\n\n" + "".join(map(_list_item, group)) for name, group in sections)


def _heading(name: str) -> str:
    return f"{name} #" if name.endswith("#") else name  # Markdown drops one closing run of hashes


def _list_item(bullet: Bullet) -> str:
    label = f"[{bullet.id}] "
    label = label if _ID.match(label) else f"<!-- id: {bullet.id} --> "
    return "- " + label + re.sub(r"\n(?=.)", "\n  ", as_text(bullet.content)) + "\n"
