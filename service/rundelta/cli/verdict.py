"""A gate's outcome for the person whom it just stopped: as lines, as Markdown, and as a JUnit report."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rundelta.cli.output import harmless
from rundelta.replies.gate import Gate, GateReason
from rundelta.replies.summary import Finding, Summary
from rundelta.replies.text.markdown import code, prose
from rundelta.replies.text.summary_parts import case_lines

_ANY_POLICY = "evidence"


def gate_lines(gate: Gate) -> list[str]:
    reasons = [f"{reason.code}: {reason.detail}" for reason in gate.reasons]
    heading = f"Gate {'passed' if gate.passed else 'failed'} (--fail-on {', '.join(gate.policies)})"
    return [heading, *(f"  {line}" for line in (*reasons, *_remarks(gate)))]


def gate_markdown(gate: Gate) -> str:
    reasons = "\n".join(f"- `{reason.code}`: {prose(reason.detail)}" for reason in gate.reasons)
    ending = " ".join([*map(prose, _remarks(gate)), f"Fails on: {', '.join(map(code, gate.policies))}"])
    return "".join(
        f"{part}\n\n" for part in (f"## Gate {'passed' if gate.passed else 'failed'}", reasons, ending) if part
    )


def _remarks(gate: Gate) -> list[str]:
    return [gate.worse.detail] if gate.worse else []


def gate_junit(gate: Gate, summary: Summary) -> bytes:
    """A test for each policy and one for the evidence, then one for each case that a failure names.

    A regression that failed no policy is left out, since a CI system would show it as a failure.
    """
    names = " → ".join(run.name for run in (summary.baseline, summary.candidate) if run)
    suite = Element("testsuite", name=_legal(f"rundelta: {names}"))
    is_checked = all(reason.code not in ("blocked", "no_baseline") for reason in gate.reasons)
    for policy in (None, *gate.policies):
        test = SubElement(suite, "testcase", classname="rundelta.gate", name=_legal(policy or _ANY_POLICY), time="0")
        if reasons := [reason for reason in gate.reasons if reason.policy == policy]:
            _fail(test, reasons[0], [reason.detail for reason in reasons])
        elif policy and not is_checked:
            SubElement(test, "skipped", message="Nothing was compared.")
        if policy == "worse" and gate.worse:
            SubElement(test, "system-out").text = _legal(gate.worse.detail)
    findings = {finding.dataset_item_id: finding for finding in summary.regressions}
    first_reasons: dict[str, GateReason] = {}
    for reason in gate.reasons:
        first_reasons |= {key: reason for key in reason.cases if key not in first_reasons}
    for key, reason in first_reasons.items():
        test = SubElement(suite, "testcase", classname="rundelta.cases", name=_legal(key), time="0")
        _fail(test, reason, [reason.detail, *_story(findings.get(key))])
    tally = {"tests": len(suite), "failures": len(suite.findall("*/failure")), "errors": 0}
    suite.attrib |= {name: str(count) for name, count in (tally | {"skipped": len(suite.findall("*/skipped"))}).items()}
    report = Element("testsuites", {name: str(count) for name, count in tally.items()})
    report.append(suite)
    indent(report)
    return bytes(tostring(report, "utf-8", xml_declaration=True)) + b"\n"


def _fail(test: Element, reason: GateReason, lines: list[str]) -> None:
    SubElement(test, "failure", type=reason.code, message=_legal(reason.detail)).text = "\n".join(map(_legal, lines))


def _story(finding: Finding | None) -> Iterator[str]:
    return (f"{label}: {said}" for label, said in (case_lines(finding) if finding else ()))


def _legal(text: str) -> str:
    """XML has no way to write most control codes, nor these two."""
    return harmless(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
