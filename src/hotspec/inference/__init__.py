"""From a log-posterior to draws or a best point. Nothing here knows astronomy."""

from hotspec.inference.methods import METHODS, run, validate
from hotspec.inference.target import Outcome, Target

__all__ = ["METHODS", "Outcome", "Target", "run", "validate"]
