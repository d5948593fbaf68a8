"""Logistic regression that starts from a good guess, and leaves it only as far as the data demands."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit


class Regression(NamedTuple):
    """The log-odds are `guess + features @ changes`. `spreads` says how large each change is expected to be."""

    guess: np.ndarray
    features: np.ndarray
    spreads: np.ndarray

    def log_odds(self, changes: np.ndarray) -> np.ndarray:
        return self.guess + self.features @ changes

    def fit(self, truths: np.ndarray, counted: np.ndarray | bool = True) -> np.ndarray:
        """The likeliest changes, given the truth of the rows that are counted."""

        def loss_and_gradient(free: np.ndarray) -> tuple[float, np.ndarray]:
            log_odds = self.log_odds(free * self.spreads)
            losses, errors = np.logaddexp(0, log_odds) - truths * log_odds, expit(log_odds) - truths
            return (counted * losses).sum() + free @ free / 2, (counted * errors) @ self.features * self.spreads + free

        return minimize(loss_and_gradient, np.zeros(len(self.spreads)), jac=True, method="L-BFGS-B").x * self.spreads
