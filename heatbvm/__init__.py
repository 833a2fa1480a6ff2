"""Bayesian inference for the diffusivity of a rod whose initial temperature is unknown."""

from heatbvm.model import (
    Observations,
    evolve,
    evolve_derivative,
    from_grid,
    grid,
    power_law,
    simulate,
    sine_coefficients,
    temperature,
    to_grid,
)

__all__ = [
    "Observations",
    "evolve",
    "evolve_derivative",
    "from_grid",
    "grid",
    "power_law",
    "simulate",
    "sine_coefficients",
    "temperature",
    "to_grid",
]
