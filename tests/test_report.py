import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from fastlin import Ball, HingeClassifier, LogisticRegression, evaluate, summary

from .helpers import noisy_classes

VALUES, Y = noisy_classes()
X, LABELS = pd.DataFrame(VALUES * [1, 10, 1, 0.1], columns=list("abcd")), np.array(["late", "paid"])[Y]


def test_evaluate_agrees_with_scikit_learn_and_scipy():
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, LABELS)
    scores, counts = (
        model.decision_function(X),
        metrics.confusion_matrix(LABELS, model.predict(X), normalize="true"),
    )
    figures = evaluate(model, X, LABELS)
    assert figures.name == "positive class: 'paid'"
    assert figures.to_dict() == pytest.approx(
        {
            "error_rate": 1 - model.score(X, LABELS),
            "false_positive_rate": counts[0, 1],
            "false_negative_rate": counts[1, 0],
            "auc": metrics.roc_auc_score(Y, scores),
            "ks": stats.ks_2samp(scores[Y == 0], scores[Y == 1]).statistic,
            "brier": metrics.brier_score_loss(Y, model.predict_proba(X)[:, 1]),
        }
    )


def test_evaluate_with_weights_one_class_and_strange_labels():
    model, counts = HingeClassifier().fit(X, LABELS), np.arange(len(Y)) % 3
    repeated = evaluate(model, X.loc[X.index.repeat(counts)], LABELS.repeat(counts))
    pd.testing.assert_series_equal(evaluate(model, X, pd.Series(LABELS), counts), repeated)
    assert "brier" not in repeated
    assert evaluate(model, X[Y == 1], LABELS[Y == 1]).isna().tolist() == [False, True, False, True, True]
    with pytest.raises(ValueError, match=r"classes are \['late', 'paid'\]"):
        evaluate(model, X, Y)


def test_summary_shares_and_binding_constraints():
    model = LogisticRegression(constraints=[Ball(0.5), Ball(9)]).fit(X, LABELS)
    table, sizes = summary(model), np.abs(model.coef_[0])
    np.testing.assert_allclose(table["share"], sizes / sizes.sum())
    np.testing.assert_allclose(table["std_share"], sizes * X.std() / (sizes * X.std()).sum())
    assert table["binding"].to_dict() == dict.fromkeys("abcd", "Ball")
    assert "positive class: 'paid'" in str(table)
    assert (summary(model.set_params(constraints=Ball(9)).fit(X, LABELS))["binding"] == "").all()


@pytest.mark.parametrize(("step", "first"), [(StandardScaler(), "a"), (FunctionTransformer(np.asarray), "x0")])
def test_summary_finds_names_through_a_pipeline(step, first):
    assert summary(make_pipeline(step, make_pipeline(HingeClassifier())).fit(X, Y)).index[0] == first


def test_an_unfitted_model_is_refused():
    with pytest.raises(NotFittedError):
        summary(HingeClassifier())
