"""Losses of a row's score, which never see X."""
