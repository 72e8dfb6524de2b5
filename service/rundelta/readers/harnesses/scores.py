"""An item's named scores, and what the whole run shows about each."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from rundelta.meaning.names.metrics import metric_meaning
from rundelta.model.columns.field_stats import MAX_WORDS
from rundelta.model.jsontext import Item
from rundelta.model.metrics import Direction
from rundelta.model.settings import DeclaredRole, MetricSetting, Settings
from rundelta.readers.harnesses.records import given, number

_LONGEST_GRADE = 32


class _Values(Struct):
    has_number: bool = False
    is_binary: bool = True
    is_free_form: bool = False
    words: set[str] = set()

    def take(self, value: Any) -> None:
        if isinstance(value, int | float):
            self.has_number, self.is_binary = True, self.is_binary and value in (0, 1)
        elif isinstance(value, str) and len(value) <= _LONGEST_GRADE and len(self.words) < MAX_WORDS:
            self.words.add(value)
        elif value is not None and not (isinstance(value, str) and value in self.words):
            self.is_free_form = True


def score(name: Any, value: Any, **notes: Any) -> Item:
    """It becomes the field `scores.NAME`, and each note `scores.NAME.NOTE`."""
    return {"name": str(name), "value": number(value) if isinstance(value, float) else value} | given(notes)


def field_of(name: str) -> str:
    return f"scores.{name}"


def direction_by_name(name: str) -> Direction:
    """Of a score that is true or false. One named after a timing or a count is a check of it."""
    kind, direction = metric_meaning(field_of(name)) or ("quality", "unknown")
    return direction if kind == "quality" else "higher"


class Scores(Struct):
    _values: dict[str, _Values] = {}
    directions: dict[str, Direction] = {}  # Where the harness says. Otherwise the score's name decides.

    @property
    def names(self) -> list[str]:
        """The scores that are numbers, in the order that they came."""
        return [name for name, values in self._values.items() if values.has_number]

    def take(self, scores: Iterable[Item]) -> list[Item]:
        """One item's scores. A name that it repeats is numbered."""
        taken: dict[str, Item] = {}
        for each in scores:
            name, repeat = each["name"], 1
            while name in taken:
                repeat += 1
                name = f"{each['name']} {repeat}"
            taken[name] = each | {"name": name}
            self._values.setdefault(name, _Values()).take(each["value"])
        return list(taken.values())

    def read_words_as(self, numbers: Mapping[str, float]) -> set[str]:
        """The scores all of whose words are among these. From now on they count as numbers."""
        graded = set()
        for name, values in self._values.items():
            if values.words and values.words <= numbers.keys() and not values.is_free_form:
                graded.add(name)
                while values.words:
                    values.take(numbers[values.words.pop()])
        return graded

    def is_binary(self, name: str | None) -> bool:
        values = self._values.get(name or "")
        return values is not None and values.has_number and values.is_binary and not values.words

    def is_pass_or_fail(self, name: str | None) -> bool:
        """Only 0 and 1 occur, and 1 is the better."""
        if name is None or not self.is_binary(name):
            return False
        return (self.directions.get(name) or direction_by_name(name)) == "higher"

    def settings(self) -> Settings:
        roles: dict[str, DeclaredRole] = {"scores": "other"}
        metrics = {}
        for name, values in self._values.items():
            roles |= {f"{field_of(name)}.{note}": "reason" for note in ("reason", "error")}
            if values.has_number or not values.is_free_form:
                metrics[field_of(name)] = self._setting(name)
        return Settings(metrics=metrics, roles=roles)

    def _setting(self, name: str) -> MetricSetting:
        if name in self.directions:
            return MetricSetting(self.directions[name], "quality")
        # `within_time` and `under_token_limit` are checks, not a timing and a count.
        is_check = self._values[name].is_binary and (metric_meaning(field_of(name)) or ("quality",))[0] != "quality"
        return MetricSetting("higher", "quality") if is_check else MetricSetting()


def value_of(item: Item, name: str | None) -> Any:
    return next((each["value"] for each in item.get("scores", ()) if each["name"] == name), None)


def with_verdict(item: Item, name: str | None) -> Item:
    value = value_of(item, name)
    return item | {"passed": None if value is None or "error" in item else value == 1}


def by_headline(scores: Scores, name: str | None) -> Settings:
    """Settings for a harness that has no verdict but its headline score."""
    decides = scores.is_pass_or_fail(name)
    own = Settings(primary=name and field_of(name), pass_field="passed" if decides else None, passes_by_score=decides)
    return own.over(scores.settings())
