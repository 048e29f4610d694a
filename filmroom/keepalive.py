"""Waitress hangs up after an answer with no length, such as a 304, which agents get before every task."""

from waitress.task import WSGITask

from filmroom import spooling


class _Task(WSGITask):
    def set_close_on_finish(self) -> None:
        is_wanted = self.version == "1.1" and self.get_environment().get("HTTP_CONNECTION", "").lower() != "close"
        if self.has_body or not is_wanted:
            super().set_close_on_finish()


class Channel(spooling.Channel):
    task_class = _Task
