"""Dask collections as partitions of rows. No other package imports Dask."""
