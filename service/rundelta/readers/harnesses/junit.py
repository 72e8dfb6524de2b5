"""JUnit XML, as pytest, Surefire, Jest, Playwright, GoogleTest and their like write it."""

import io
import re
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, iterparse

from rundelta.model.columns.values import spelled_value
from rundelta.model.jsontext import Item
from rundelta.model.settings import Settings
from rundelta.readers.formats.layouts import note_metadata
from rundelta.readers.harnesses.harness import COMMON, Harness, reported_pass_rate
from rundelta.readers.harnesses.records import given, number, only, without_secrets
from rundelta.readers.harnesses.spool import TRIAL, Spool
from rundelta.readers.reading import Batch, NotARun, Reading
from rundelta.readers.sources.source import Unreadable

_HEAD_BYTES = 64 * 1024
_SUITE_TAG = re.compile(rb"<(\w+:)?testsuites?[\s>/]")
_CUT_SHORT = (3, 5, 6, 20)  # Expat's codes for text that ends inside an element, a tag, a character or CDATA.
_NOT_RUN = ("notrun", "disabled", "skipped", "suppressed")
_RETRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
_PYTEST_NAMES = ("pytest", "pytest tests")  # Of its suite, which can be renamed, and of the element around that.
# What may tell apart two tests of one name. Playwright gives the browser as the host.
_PLACES = ("suite", "hostname")
_FIELDS = Settings(
    pass_field="passed",
    trial=TRIAL,
    roles={"suite": "volatile", "hostname": "volatile", "details": "volatile", "skip_message": "reason"},
).over(COMMON)


def read_junit(reading: Reading) -> Iterator[Batch]:
    # Without its zero bytes, UTF-16 spells a tag as UTF-8 does.
    if not _SUITE_TAG.search(reading.source.head(_HEAD_BYTES)[:_HEAD_BYTES].replace(b"\0", b"")):
        raise NotARun("it is XML, but not a JUnit report")
    report: Item = {"metadata": {}, "is_pytest": False}
    return REPORT.read(reading, _merged(_cases(reading, report), report), report)


def _cases(reading: Reading, report: Item) -> Iterator[Item]:
    open_elements: list[Element] = []
    for event, element in _events(reading):
        element.tag = element.tag.rpartition("}")[2]
        if event == "start":
            if not open_elements and element.tag not in ("testsuite", "testsuites"):
                raise NotARun("it is XML, but not a JUnit report")
            if element.tag in ("testsuite", "testsuites"):
                report["is_pytest"] |= element.get("name") in _PYTEST_NAMES
                report["metadata"] = only(element.attrib, "timestamp") | report["metadata"]
            open_elements.append(element)
            if len(open_elements) > reading.limits.max_nesting:
                detail = f"The file is nested more than {reading.limits.max_nesting} levels deep."
                raise Unreadable("too_deep", detail, "Flatten it, or raise max_nesting.")
            continue
        open_elements.pop()
        if element.tag == "testcase":
            yield _case(element, [each for each in open_elements if each.tag == "testsuite"])
            element.clear()
        elif element.tag == "properties" and open_elements[-1].tag != "testcase":
            report["metadata"] = _properties(element) | report["metadata"]


def _events(reading: Reading) -> Iterator[tuple[str, Element]]:
    data = reading.source.whole()
    parser = DefusedXMLParser(target=TreeBuilder())  # It refuses any entity's declaration, and opens no other file.
    parser.parser.AttlistDeclHandler = _refuse_default
    try:
        yield from iterparse(io.BytesIO(data), ("start", "end"), parser)
    except DefusedXmlException:
        detail = "The XML's DOCTYPE declares an entity or a default value, and these are never expanded."
        raise Unreadable("bad_xml", detail, "Remove its DOCTYPE.") from None
    except ParseError as error:
        line = error.position[0]
        if error.code in _CUT_SHORT:
            reading.unfinished("cut_document", "The file ends before its XML does.", line)
        else:
            detail = f"Line {line} cannot be read as XML: {str(error).partition(':')[0]}. Nothing after it was read."
            reading.unfinished("bad_xml", detail, line, "Mend the file's XML.")
    except (LookupError, ValueError) as error:
        raise Unreadable("bad_xml", f"The XML's encoding cannot be read: {error}.", "Save it as UTF-8.") from None


def _refuse_default(element: str, attribute: str, kind: str, default: str | None, is_required: int) -> None:
    """A default is copied into every element, as an entity would be."""
    if default is not None:
        raise DefusedXmlException


def _properties(properties: Element) -> Item:
    stated = {each.get("name", ""): each.get("value", each.text or "") for each in properties}
    return {name: spelled_value(text) for name, text in stated.items() if name}


def _case(case: Element, around: list[Element]) -> Item:
    suites = [each.get("name", "") for each in around]
    error, skip = case.find("error"), case.find("skipped")
    # Surefire names a test that never passed after its first try, though a rerun may have got as far as failing.
    failure = next(iter(case.findall("failure") + case.findall("rerunFailure")), None)
    is_skipped = skip is not None or case.get("status") in _NOT_RUN or case.get("result") in _NOT_RUN
    fault = error if failure is None else failure
    name = {"classname": case.get("classname") or next(reversed(suites), "") or None, "name": case.get("name")}
    outcome = {
        "reason": None if failure is None else _message(failure),
        "error": _message(error) if failure is None and error is not None else None,
        "skipped": True if is_skipped and fault is None else None,
        "skip_message": None if skip is None else skip.get("message") or (skip.text or "").strip() or None,
        "details": None if fault is None else _trace(fault) or None,
        "retries": sum(child.tag in _RETRIES for child in case) or None,
        "latency_s": None if is_skipped else _seconds(case.get("time", "")),
        "properties": {name: value for each in case.findall("properties") for name, value in _properties(each).items()},
        "suite": " > ".join(filter(None, suites)) or None,
        "hostname": next((each.get("hostname") for each in around), None) or None,
    }
    passed = False if failure is not None else None if error is not None or is_skipped else True
    return given(name) | {"passed": passed} | given(outcome)


def _trace(fault: Element) -> str:
    return (fault.findtext("stackTrace") or fault.text or "").strip()


def _message(fault: Element) -> str:
    first_line = _trace(fault).partition("\n")[0]
    return fault.get("message") or first_line or fault.get("type") or f"The test has a {fault.tag} element."


def _seconds(text: str) -> float | None:
    """Some writers follow their locale: 1,234.5 or 0,012."""
    return number(text.replace(",", "" if "." in text else "."))


def _merged(cases: Iterable[Item], report: Item) -> Iterator[Item]:
    """pytest writes a test again for an error in its teardown, and writes each rerun but the last as if it had passed.

    A failure counts, else the last. With several workers, other tests come in between.
    """
    held: dict[tuple[str, ...], Item] = {}
    for case in cases:
        if not report["is_pytest"]:
            yield case
            continue
        identity = tuple(_identity(case).values())
        if identity not in held or held[identity]["passed"] is not False:
            held[identity] = case
    yield from held.values()


def _identity(case: Item) -> Item:
    return only(case, "classname", "name", *_PLACES)


def _tidy(reading: Reading, cases: Iterable[Item], report: Item) -> Iterator[Item]:
    spool = Spool()
    first_places: dict[tuple[str | None, str | None], Item] = {}
    apart: set[str] = set()
    passed = ran = 0
    for case in cases:
        passed, ran = passed + (case["passed"] is True), ran + ("skipped" not in case)
        first = first_places.setdefault((case.get("classname"), case.get("name")), only(case, *_PLACES))
        apart.update([place for place in _PLACES if first.get(place) != case.get(place)][:1])
        spool.add(case, _identity(case))
    own = Settings(
        key=("classname", "name") if any(classname for classname, _ in first_places) else ("name",),
        apart=tuple(sorted(apart)),
        # As a build sees it. Writers disagree on what a suite's own counts take in.
        reported=reported_pass_rate(passed, ran, restates=False),
    )
    reading.hints = own.over(_FIELDS)
    note_metadata(reading, without_secrets(report["metadata"]))
    yield from spool


REPORT = Harness("junit", _tidy)
