from . import baselines as baselines
from . import datasets as datasets
from . import metrics as metrics
from . import plots as plots
from .comparison import compare as compare
from .decision import Decision as Decision
from .distributions import Bernoulli as Bernoulli
from .distributions import Categorical as Categorical
from .distributions import Gaussian as Gaussian
from .errors import Notice as Notice
from .errors import PriorlyError as PriorlyError
from .estimators.auto import AutoBayes as AutoBayes
from .estimators.base import load as load
from .estimators.bayes import BayesClassifier as BayesClassifier
from .estimators.cross_validation import cross_val_predict as cross_val_predict
from .estimators.discrete import BernoulliNB as BernoulliNB
from .estimators.discrete import CategoricalNB as CategoricalNB
from .estimators.discrete import ComplementNB as ComplementNB
from .estimators.discrete import MultinomialNB as MultinomialNB
from .estimators.discriminant import LinearDiscriminantAnalysis as LinearDiscriminantAnalysis
from .estimators.discriminant import QuadraticDiscriminantAnalysis as QuadraticDiscriminantAnalysis
from .estimators.discriminant import (
    RegularizedDiscriminantAnalysis as RegularizedDiscriminantAnalysis,
)
from .estimators.naive import GaussianNB as GaussianNB
from .estimators.naive import NaiveBayes as NaiveBayes
from .evaluation import evaluate as evaluate
from .files import read_table as read_table
from .reporting import report as report
from .thresholds import choose_threshold as choose_threshold
