"""Adds to a summary what its broken cases share."""

from rundelta.queries.compare.opening import OpenComparison
from rundelta.replies.summary import Summary


def with_explanation(opened: OpenComparison, summary: Summary) -> Summary:
    return summary
