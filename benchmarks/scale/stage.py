"""One stage of the benchmark, on the installation that the environment names. It prints its figures as JSON."""

import json
import os
import sys
from contextlib import redirect_stdout

import django


def run(stage: str, *arguments: str) -> object:
    from benchmarks.scale import filling, learning, pages, props, serving
    from filmroom.schema import migrate
    from foundation.memory import collect_less

    migrate()
    collect_less()
    if stage == "fill":
        seconds = filling.fill(*map(int, arguments))
        filling.tidy()
        return seconds
    if stage == "learning":
        return learning.after_new_runs(100)
    with props.named_model():
        return pages.time_pages(props.set_up()) if stage == "pages" else serving.rates(props.set_up())


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "filmroom.settings"
    django.setup()
    with redirect_stdout(sys.stderr):
        figures = run(*sys.argv[1:])
    print(json.dumps(figures))
