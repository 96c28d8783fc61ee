"""AdaBoost in plain NumPy, to compare with."""

import numpy as np

TIE = 1e-12


def stump_votes(X, feature, threshold, sign, missing_vote):
    x = X[:, feature]
    return np.where(np.isnan(x), missing_vote, np.where(x > threshold, sign, -sign))


def stump_finder(X, y, first_weights):
    """Weighs every threshold of every column, with both signs."""
    columns = [np.unique(x[~np.isnan(x)], return_inverse=True) for x in X.T]

    def column_errors(j, D):
        (values, ranks), here = columns[j], ~np.isnan(X[:, j])
        sums = (np.bincount(ranks, (D * (y == label))[here], max(1, len(values))) for label in (1, -1))
        positive, negative = (np.r_[0, part].astype(np.longdouble).cumsum() for part in sums)
        errors = np.c_[positive + negative[-1] - negative, negative + positive[-1] - positive][:-1]
        return errors + min(D[~here & (y > 0)].sum(), D[~here & (y < 0)].sum())

    def find(D):
        errors = [column_errors(j, D) for j in range(X.shape[1])]
        limit = min(part.min() for part in errors) + TIE
        j = next(j for j, part in enumerate(errors) if part.min() <= limit)
        (cut, flipped), (values, ranks), here = np.argwhere(errors[j] <= limit)[0], columns[j], ~np.isnan(X[:, j])
        threshold = (values[cut - 1] + values[cut]) / 2 if cut else -np.inf
        sign, lean = -1 if flipped else 1, (D * y)[~here].sum()
        if abs(lean) <= TIE:
            holds_median = cut and first_weights[here][ranks < cut].sum() >= first_weights[here].sum() / 2 - TIE
            lean = -sign if holds_median else sign
        stump = j, threshold, sign, np.sign(lean)
        return stump, stump_votes(X, *stump)

    return find


def member_finder(votes, y, first_weights):
    def find(D):
        errors = D @ (votes != y[:, None])
        member = np.argmax(errors <= errors.min() + TIE)
        return member, votes[:, member]

    return find


def plain_rounds(finder, X, labels, rounds, rate=1.0, weights=None):
    """The members, errors and αs, up to the first member that is perfect or no better than chance."""
    y = 2 * labels - 1
    D = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    find, members, errors, alphas = finder(X, y, D), [], [], []
    for _ in range(rounds):
        member, votes = find(D)
        error = D[votes != y].sum()
        if not 0 < error < 0.5 - TIE:
            break
        alpha = rate * np.log((1 - error) / error) / 2
        D = D * np.exp(-alpha * y * votes)
        D /= D.sum()
        members, errors, alphas = [*members, member], [*errors, error], [*alphas, alpha]
    return members, errors, alphas


def with_gaps(X, share=0.15, seed=0):
    """Missing values in every other column."""
    return np.where((np.random.default_rng(seed).random(X.shape) < share) & (np.arange(X.shape[1]) % 2), np.nan, X)


def noisy_votes(labels, members, seed=0):
    rng = np.random.default_rng(seed)
    is_right = rng.random((len(labels), members)) < rng.uniform(0.4, 0.7, members)
    return np.where(is_right == (labels[:, None] > 0), 1.0, -1.0)
