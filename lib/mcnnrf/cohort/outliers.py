"""Who lies far from the rest of a cohort, and so deserves a look. Nobody is left out for it."""

import pandas as pd

FAR = 4  # robust standard deviations
FEWEST = 10


def robust_scores(table: pd.DataFrame) -> pd.DataFrame:
    """Empty in a column with too few values, or in which most are the same."""
    deviations = table - table.median()
    spread = 1.4826 * deviations.abs().median()
    return deviations / spread.where((spread > 0) & (table.count() >= FEWEST))
