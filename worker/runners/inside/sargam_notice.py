"""A pytest plugin that only tells the host that its command leads to pytest, for which there is a quicker way."""

import os
import signal
from pathlib import Path

Path(os.environ["SARGAM_RESULTS"]).write_text("pytest")
os.killpg(0, signal.SIGKILL)
