"""AutoBayes: a weighted sum of log-likelihood terms, chosen and weighed on held-out rows.

`planning` draws the rows that decide the structure. Each module in `terms` proposes candidates
with their held-out scores, `weights` weighs them all at once, and `recipe` makes the plan.
"""

from priorly.autobayes.recipe import AutoRecipe

__all__ = ["AutoRecipe"]
