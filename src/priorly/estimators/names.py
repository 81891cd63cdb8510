"""The names of the models: as typed after --model, as shown in a table, and as classes."""

from importlib import import_module
from typing import Literal, NamedTuple, TypeAlias

from priorly.model.fitting import Recipe

ModelName: TypeAlias = Literal[
    "auto",
    "naive-bayes",
    "lda",
    "qda",
    "rda",
    "gaussian",
    "bernoulli",
    "categorical",
    "multinomial",
    "complement",
]


class NamedModel(NamedTuple):
    """Classes are given by their paths under `priorly`, so that only the chosen one is imported."""

    title: str
    estimator: str
    # A baseline has no recipe, and so no model file.
    recipe: str | None = None

    @property
    def estimator_type(self) -> type:
        return _imported(self.estimator)

    @property
    def recipe_type(self) -> type[Recipe]:
        assert self.recipe is not None
        return _imported(self.recipe)


_RECIPES = "training.recipes"
MODELS: dict[ModelName | Literal["knn", "logistic"], NamedModel] = {
    "auto": NamedModel("AutoBayes", "AutoBayes", "autobayes.AutoRecipe"),
    "naive-bayes": NamedModel("naive Bayes", "NaiveBayes", f"{_RECIPES}.NaiveBayesRecipe"),
    "lda": NamedModel("LDA", "LinearDiscriminantAnalysis", f"{_RECIPES}.LinearRecipe"),
    "qda": NamedModel("QDA", "QuadraticDiscriminantAnalysis", f"{_RECIPES}.QuadraticRecipe"),
    "rda": NamedModel(
        "regularised DA", "RegularizedDiscriminantAnalysis", f"{_RECIPES}.RegularizedRecipe"
    ),
    "gaussian": NamedModel("Gaussian NB", "GaussianNB", f"{_RECIPES}.GaussianRecipe"),
    "bernoulli": NamedModel("Bernoulli NB", "BernoulliNB", f"{_RECIPES}.BernoulliRecipe"),
    "categorical": NamedModel("categorical NB", "CategoricalNB", f"{_RECIPES}.CategoricalRecipe"),
    "multinomial": NamedModel("multinomial NB", "MultinomialNB", f"{_RECIPES}.MultinomialRecipe"),
    "complement": NamedModel("complement NB", "ComplementNB", f"{_RECIPES}.ComplementRecipe"),
    "knn": NamedModel("k-NN", "baselines.KNeighborsClassifier"),
    "logistic": NamedModel("logistic regression", "baselines.LogisticRegression"),
}
# The models that read any table, which are the ones that `compare` runs.
COMPARED = {
    name: MODELS[name] for name in ("naive-bayes", "lda", "qda", "rda", "auto", "knn", "logistic")
}


def _imported(path: str) -> type:
    module, _, name = f"priorly.{path}".rpartition(".")
    return getattr(import_module(module), name)
