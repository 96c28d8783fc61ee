"""One module of cases for each section of docs/benchmarks.md."""
