"""The terms and limits on w, which need no data."""
