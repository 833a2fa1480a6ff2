"""Besov priors on the torus, and their maximum a posteriori estimates with certificates."""

from heatbvm.besov.balls import ball_ratio, log_ball_probability, log_laplace_ball
from heatbvm.besov.estimate import MapEstimate, choose_rate, critical_rate, map_estimate
from heatbvm.besov.prior import BesovPrior

__all__ = [
    "BesovPrior",
    "MapEstimate",
    "ball_ratio",
    "choose_rate",
    "critical_rate",
    "log_ball_probability",
    "log_laplace_ball",
    "map_estimate",
]
