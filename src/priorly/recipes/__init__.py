"""What each classifier's settings mean: from settings and rows to a plan."""

from priorly.recipes.discriminant import LinearRecipe, QuadraticRecipe, RegularizedRecipe
from priorly.recipes.mixed import Kinds, NaiveBayesRecipe
from priorly.recipes.uniform import (
    BernoulliRecipe,
    CategoricalRecipe,
    ComplementRecipe,
    GaussianRecipe,
    MultinomialRecipe,
)

__all__ = [
    "BernoulliRecipe",
    "CategoricalRecipe",
    "ComplementRecipe",
    "GaussianRecipe",
    "Kinds",
    "LinearRecipe",
    "MultinomialRecipe",
    "NaiveBayesRecipe",
    "QuadraticRecipe",
    "RegularizedRecipe",
]
