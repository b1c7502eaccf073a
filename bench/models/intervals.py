"""95% confidence intervals, as text."""

from collections.abc import Sequence

import numpy as np

_RESAMPLES = 2000


def mean(values: Sequence[float]) -> str:
    """A percentage with its bootstrap interval. Give differences case by case to compare two systems."""
    sample = 100 * np.array(values, float)
    low, high = np.percentile(np.random.default_rng(0).choice(sample, (_RESAMPLES, len(sample))).mean(1), [2.5, 97.5])
    return f"{sample.mean():.1f} ({low:.1f} to {high:.1f})"


def gain(after: Sequence[float], before: Sequence[float]) -> str:
    return mean([float(new) - old for new, old in zip(after, before, strict=True)])
