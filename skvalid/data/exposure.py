"""The column of amounts at risk."""

from skvalid.data import requests as ask
from skvalid.data.role_columns import RoleColumns
from skvalid.data.roles import describe
from skvalid.exceptions import InputError
from skvalid.stats.disclosure import roughly


def exposure_of(sample: RoleColumns) -> ask.Number:
    """Give the exposures as an input of sums, refusing text, infinity and negative amounts.

    Zero is a valid amount, unless the whole table has no other. Sums leave out the rows that have
    none, as for any input.
    """
    exposure = sample.finite(sample.column_of("exposure"), "exposure")
    lowest, _ = sample.summary(ask.Extent(exposure.column))
    if lowest < 0:
        raise InputError(
            f"An exposure cannot be negative, but {describe(exposure.column)} holds "
            f"{roughly(lowest)}. Set a credit balance to 0, and a code for an unknown amount to "
            "missing."
        )
    if not sample.source.whole.summary(ask.Extent(exposure.column))[1] > 0:
        raise InputError(f"Every exposure in {describe(exposure.column)} is zero or missing.")
    return exposure
