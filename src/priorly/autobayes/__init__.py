"""AutoBayes: a weighted sum of likelihood terms, chosen and weighed on held-out rows.

`survey` draws the rows that decide the structure and `grid` codes them. Each kind of term
(`histograms`, `levels`, `pairs`, `trees`, `shared`, `mixtures`, `words`) offers its held-out
scores, `weights` weighs them, and `blend` is the family that results.
"""

from priorly.autobayes.recipe import AutoRecipe

__all__ = ["AutoRecipe"]
