from sklearn import linear_model

from permview._importance.compute import warmup

warmup.BLOCKING_CALLS_WAIT = True

# eli5 0.16, which the tests compare with, imports two classes that scikit-learn 1.10 removed.
for name in ("PassiveAggressiveClassifier", "PassiveAggressiveRegressor"):
    if not hasattr(linear_model, name):
        setattr(linear_model, name, type(name, (), {}))
