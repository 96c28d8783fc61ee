import os
import signal

os.environ["MPLBACKEND"] = "Agg"  # no test opens a window

# A shell starts its background jobs with Ctrl-C ignored, and the fits that tests interrupt would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
