"""The gate: from what users pass to tables that kernels can read."""
