"""What each classifier's settings mean: from settings and rows to a plan."""

from priorly.training.recipes.discriminant import LinearRecipe, QuadraticRecipe, RegularizedRecipe
from priorly.training.recipes.mixed import Kinds, NaiveBayesRecipe
from priorly.training.recipes.uniform import (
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
