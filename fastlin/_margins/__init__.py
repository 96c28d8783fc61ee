"""The hard-margin and minimum-error classifiers."""
