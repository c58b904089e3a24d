"""Logistic regression over named features."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

Feature = TypeVar("Feature", bound=Hashable)
_MIN_WEIGHT = 0.015


def fit_weights(rows: Sequence[Mapping[Feature, float]], inverse_penalty: float) -> dict[Feature, float]:
    """Return weights under which each row's sum is likely above zero. The smallest are left out."""
    vectoriser = DictVectorizer(sort=False)
    labels = [index % 2 for index in range(len(rows))]  # The solver needs two classes, so half the rows are negated.
    signed = [
        row if label else {name: -value for name, value in row.items()} for row, label in zip(rows, labels, strict=True)
    ]
    model = LogisticRegression(C=inverse_penalty, fit_intercept=False, solver="liblinear", random_state=0)
    matrix = vectoriser.fit_transform(signed)
    matrix.indices = matrix.indices.astype("int32")
    matrix.indptr = matrix.indptr.astype("int32")
    model.fit(matrix, labels)
    pairs = zip(vectoriser.feature_names_, model.coef_[0].tolist(), strict=True)
    return {name: round(weight, 2) for name, weight in pairs if abs(weight) >= _MIN_WEIGHT}
