"""Whether a position means the same case in two runs. The comparison of those two has the say."""

import numpy as np

from rundelta.analysis.pair.comparison import EVERY_PAIR, Comparison
from rundelta.analysis.pair.warnings import case_cautions, key_cautions
from rundelta.meaning.cases.grouping import key_digests
from rundelta.meaning.reading import RunReading

_ABOUT_PAIRING = ("position_pairing", "different_cases", "different_inputs")


def misalignment(older: RunReading, newer: RunReading, is_unfinished: bool = False) -> str:
    """Why their items cannot pair by position, or nothing. A newer run that `is_unfinished` may lack its last ones."""
    pair = Comparison([older, newer], (False, is_unfinished))
    if fields := pair.key.fields:
        is_in_line = np.array_equal(key_digests(older, fields), key_digests(newer, fields))
        return "" if is_in_line else f"They differ in {' with '.join(fields)}, which does not serve for all the runs."
    cautions = [*key_cautions(pair.key), *case_cautions(pair, EVERY_PAIR)]
    return next((each.detail for each in cautions if each.code in _ABOUT_PAIRING), "")
