"""What a feature plugs into the product. The features are listed in `filmroom/wiring/`.

Code is named by dotted path and imported on first use. Lower apps can so call up without importing upward,
and a command loads only what it runs.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from django.conf import settings
from django.utils.module_loading import import_string

RoleName = Literal["agent", "manager", "reviewer", "admin"]


class Subscription(NamedTuple):
    """Run `handler(job)` on Celery after `event`."""

    event: str
    handler: str
    label: str  # shown on the Jobs page
    queue: Literal["bookkeeping", "learning"] = "bookkeeping"
    subject: str = "workflow"  # what the job's subject id names


class Link(NamedTuple):
    label: str
    url_name: str
    role: RoleName  # the least role that sees it
    order: int
    group: str = ""  # its heading in the sidebar; the links of a group keep the chosen workflow


class Panel(NamedTuple):
    """An htmx fragment that a lower app's page loads into `slot`. Its URL takes the id of the page's subject."""

    slot: str
    url_name: str
    role: RoleName
    order: int = 50


@dataclass(frozen=True)
class Feature:
    apps: Sequence[str] = ()
    urls: Sequence[str] = ()  # modules with `urlpatterns`, mounted at the root
    routers: Sequence[str] = ()  # django-ninja routers, mounted at /api/v1
    commands: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # name: (function or Typer app, summary)
    subscriptions: Sequence[Subscription] = ()
    schedule: Mapping[str, int] = field(default_factory=dict)  # event: seconds between publications, with subject 0
    navigation: Sequence[Link] = ()
    settings_tabs: Sequence[Link] = ()
    panels: Sequence[Panel] = ()
    extensions: Mapping[str, Sequence[str]] = field(default_factory=dict)  # extension point: what plugs into it


def features() -> Sequence[Feature]:
    wired: Sequence[Feature] = settings.FEATURES
    return wired


def extensions(point: str) -> Iterator[Any]:
    """Everything plugged into an extension point. docs/architecture.md lists the points."""
    for feature in features():
        for path in feature.extensions.get(point, ()):
            yield import_string(path)
