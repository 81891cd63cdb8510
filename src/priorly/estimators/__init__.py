"""The classifiers as scikit-learn estimators. They only forward to the layers below."""
