"""Rows that are history: added once, never changed."""

from typing import Any, ClassVar, NoReturn, Self, TypeVar

from django.db import models

Row = TypeVar("Row", bound=models.Model)


class HistoryIsFinal(TypeError):
    def __init__(self, model: type[models.Model]) -> None:
        super().__init__(f"{model.__name__} rows are never changed or deleted; add a correcting row instead.")


class AppendOnlyQuerySet(models.QuerySet[Row]):
    def update(self, **kwargs: Any) -> NoReturn:
        raise HistoryIsFinal(self.model)

    def delete(self) -> NoReturn:
        raise HistoryIsFinal(self.model)


class AppendOnly(models.Model):
    objects: ClassVar[models.Manager[Self]] = AppendOnlyQuerySet.as_manager()

    class Meta:
        abstract = True

    def save(self, **kwargs: Any) -> None:
        if not self._state.adding:
            raise HistoryIsFinal(type(self))
        super().save(**kwargs | {"force_insert": True})

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise HistoryIsFinal(type(self))


def erase(rows: models.QuerySet[Any], **blanks: Any) -> None:
    """The one change that history allows: taking out run text that has been deleted. Never use it on a figure."""
    models.QuerySet.update(rows, **blanks)
