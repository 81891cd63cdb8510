from . import baselines as baselines
from . import datasets as datasets
from . import metrics as metrics
from . import plots as plots
from .data.files import read_table as read_table
from .errors import Notice as Notice
from .errors import PriorlyError as PriorlyError
from .estimators.auto import AutoBayes as AutoBayes
from .estimators.base import load as load
from .estimators.bayes import BayesClassifier as BayesClassifier
from .estimators.comparison import compare as compare
from .estimators.cross_validation import cross_val_predict as cross_val_predict
from .estimators.discrete import BernoulliNB as BernoulliNB
from .estimators.discrete import CategoricalNB as CategoricalNB
from .estimators.discrete import ComplementNB as ComplementNB
from .estimators.discrete import MultinomialNB as MultinomialNB
from .estimators.discriminant.linear import LinearDiscriminantAnalysis as LinearDiscriminantAnalysis
from .estimators.discriminant.quadratic import (
    QuadraticDiscriminantAnalysis as QuadraticDiscriminantAnalysis,
)
from .estimators.discriminant.quadratic import (
    RegularizedDiscriminantAnalysis as RegularizedDiscriminantAnalysis,
)
from .estimators.naive import GaussianNB as GaussianNB
from .estimators.naive import NaiveBayes as NaiveBayes
from .evaluation.decision import Decision as Decision
from .evaluation.models import evaluate as evaluate
from .evaluation.thresholds import choose_threshold as choose_threshold
from .model.distributions import Bernoulli as Bernoulli
from .model.distributions import Categorical as Categorical
from .model.distributions import Gaussian as Gaussian
from .reporting.page import report as report
