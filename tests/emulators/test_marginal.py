import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern, WhiteKernel

from hotspec.emulators.kernels import SHAPES
from hotspec.emulators.marginal import Hyperparameters, deviance

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (30, 3))
Y = np.column_stack([np.sin(2 * X[:, 0]) + X[:, 1], X[:, 2] * X[:, 0]])


@pytest.mark.parametrize("shape", SHAPES)
def test_deviance_is_the_likelihood_of_scikit_learn_at_the_best_amplitude(shape):
    scales = np.array([0.8, 2.0, 3.0])
    settings = Hyperparameters(-np.log(scales)[None], np.zeros(1), np.log(0.1), np.zeros((3, 3)))
    kernel = (Matern(scales, nu=2.5) if "matern" in shape else RBF(scales)) + WhiteKernel(0.01)
    y = Y[:, 0]
    amplitude = y @ np.linalg.solve(kernel(X), y) / len(y)
    peer = GaussianProcessRegressor(amplitude * kernel, optimizer=None).fit(X, y)
    expected = -2 * peer.log_marginal_likelihood_value_ / len(y) - np.log(2 * np.pi * np.e / len(y))
    value, _ = deviance(settings, SHAPES[shape], X, Y[:, :1], np.ones(1))
    assert value == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_gradient_matches_finite_differences(shape):
    rates, shear = RNG.normal(0, 0.5, (2, 3)), RNG.normal(0, 1, (3, 3))
    settings = Hyperparameters(rates, np.array([0.0, -1.0]), np.array(-2.0), shear)
    given = (SHAPES[shape], X, Y, np.array([0.3, 0.7]))
    numeric = approx_fprime(settings.flat(), lambda t: deviance(settings.like(t), *given)[0], 1e-7)
    np.testing.assert_allclose(deviance(settings, *given)[1].flat(), numeric, atol=1e-5)
