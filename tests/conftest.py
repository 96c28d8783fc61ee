import os

os.environ["MPLBACKEND"] = "Agg"  # no test opens a window
