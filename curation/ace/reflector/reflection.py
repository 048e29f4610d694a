"""All checks over a set of digests, with an account of what was examined."""

from collections.abc import Sequence
from dataclasses import dataclass

from curation.ace.reflector.differences import all_differences, difference_prompts, passing_by_task
from curation.ace.reflector.digests import RunDigest
from curation.ace.reflector.error_cards import error_cards, error_groups
from curation.ace.reflector.error_lessons import error_lessons
from curation.ace.reflector.examined import Examined
from curation.ace.reflector.invented import invented_lessons
from curation.ace.reflector.lacking import lacking_lessons
from curation.ace.reflector.lessons import Lesson, Queue, Seen
from curation.ace.reflector.lookups import lookup_lessons, missing_lookups
from curation.ace.reflector.repeats import loop_lessons, retry_lessons

MAX_CARDS = 12
MAX_PROMPTS = 8
EMPTY_QUEUE = Queue()


@dataclass(frozen=True)
class Reflection:
    lessons: list[Lesson]
    prompts: list[Lesson]  # questions that a reviewer must answer with a rule
    examined: Examined


def calls_of(digests: Sequence[RunDigest]) -> list[Seen]:
    return [Seen(digest.run, digest.task, call) for digest in digests for call in digest.calls]


def reflect(digests: Sequence[RunDigest], queue: Queue = EMPTY_QUEUE) -> Reflection:
    calls = calls_of(digests)
    cards = error_cards(calls)
    invented = invented_lessons(calls)
    lessons = list(queue.admitted(error_lessons(cards, invented), MAX_CARDS))
    lessons += [*invented.values(), *retry_lessons(calls), *loop_lessons(digests), *lacking_lessons(calls)]
    lessons += list(lookup_lessons(missing_lookups(digests, calls), lessons))
    differences = all_differences(digests)
    prompts = list(queue.admitted(difference_prompts(differences), MAX_PROMPTS))
    errors = error_groups(calls)
    passing = passing_by_task(digests)
    failed = [digest for digest in digests if digest.verified is False]
    examined = Examined(
        runs=len(digests),
        tasks=len({digest.task for digest in digests}),
        runs_with_calls=sum(bool(digest.calls) for digest in digests),
        rejections=sum(map(len, errors.values())),
        failed_commands=sum(bool(seen.call.refused and seen.call.refused.ran) for seen in calls),
        kinds_of_error=len(errors),
        recurring_errors=len(cards),
        verdicts=sum(digest.verified is not None for digest in digests),
        failures=len(failed),
        comparable_failures=sum(digest.task in passing for digest in failed),
        differing_failures=len({difference.failed.run for difference in differences}),
        lessons=len(lessons),
        prompts=len(prompts),
    )
    return Reflection(sorted(lessons, key=lambda lesson: (-lesson.tasks, lesson.key)), prompts, examined)
