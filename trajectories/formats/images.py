"""Screenshots carried inline as base64."""

import base64
import re

from trajectories.formats.limits import MAX_SCREENSHOT_BYTES
from trajectories.records import Image

# The type comes from the bytes, never from the source's word: an SVG or a page must not be served as a screenshot.
_SIGNATURE = re.compile(rb"(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8)|(?P<webp>RIFF.{4}WEBP)", re.DOTALL)


def read_image(value: object) -> Image | None:
    """Base64 or a data URL. None unless it is a PNG, JPEG, GIF or WebP within the size limit."""
    if not isinstance(value, str):
        return None
    try:
        return image_from(base64.b64decode(value.partition(",")[2] if value.startswith("data:") else value))
    except ValueError:
        return None


def image_from(content: bytes) -> Image | None:
    found = _SIGNATURE.match(content)
    return Image(f"image/{found.lastgroup}", content) if found and len(content) <= MAX_SCREENSHOT_BYTES else None


def to_base64(image: Image) -> str:
    return base64.b64encode(image.content).decode()
