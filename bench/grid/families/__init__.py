"""Each model's settings, objective and peers."""

from . import classifiers, quantile, searches, squares

ENTRIES = classifiers.ENTRIES | searches.ENTRIES | quantile.ENTRIES | squares.ENTRIES
