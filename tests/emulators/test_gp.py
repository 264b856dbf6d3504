import jax
import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from toy_grids import DOMAIN, toy_flux, toy_labels

from hotspec.emulators.gp_training import maui_process, shared_kernel_process
from hotspec.emulators.kernels import SHAPES

LABELS, NEW = toy_labels(60), toy_labels(8, seed=1)
Y = 1 - toy_flux("HEI4471", 4471.5 + np.linspace(0, 1, 20), LABELS)
Y -= Y.mean(axis=0)


@pytest.fixture(scope="module")
def trained():
    return shared_kernel_process(DOMAIN, LABELS, Y, np.random.default_rng(0), lambda _: None)


def test_mauis_mean_and_variance_are_those_of_scikit_learn():
    process = maui_process(DOMAIN, LABELS, Y[:, :1], lambda _: None)
    kernel = process.kernels.member(0)
    shape = RBF(1 / np.diag(kernel.projections[0])) + WhiteKernel(kernel.noise)
    peer = GaussianProcessRegressor(process.variance[0] * shape, alpha=0, optimizer=None)
    standard = [(rows - LABELS.mean(axis=0)) / LABELS.std(axis=0) for rows in (LABELS, NEW)]
    mean, sigma = peer.fit(standard[0], Y[:, 0]).predict(standard[1], return_std=True)
    np.testing.assert_allclose(process.predict(NEW, np.arange(1))[:, 0], mean, atol=1e-6)
    np.testing.assert_allclose(process.predict_error(NEW, np.arange(1))[:, 0], sigma, rtol=1e-2)


def test_leave_one_out_predictions_are_those_of_solving_again(trained):
    process, held = trained
    kernel = process.kernels.member(process.kernel_of[3])
    covariance = kernel.within(SHAPES[process.shape], process.points)
    expected = covariance[0, 1:] @ np.linalg.solve(covariance[1:, 1:], Y[1:, 3])
    assert held.coefficients[0, 3] == pytest.approx(expected, abs=1e-6)


def test_jax_keeps_double_precision_under_every_transformation(trained):
    process, columns = trained[0], np.array([17, 2, 9])
    function, rows = process.function(columns), NEW.astype("f4")
    assert np.abs(process.weights).max() * 6e-8 > 1e-5  # float32 sums would fail

    def total(f, row):
        return jax.jit(lambda x: f(x[None])[0, :3].sum())(row)

    mapped = jax.jit(jax.vmap(jax.value_and_grad(total, argnums=1), in_axes=(None, 0)))
    value, gradient = mapped(function, rows)
    np.testing.assert_allclose(value, process.predict(NEW, columns).sum(axis=1), atol=1e-6)
    step = np.array([0, 1e-2, 0, 0])
    change = process.predict(NEW + step, columns) - process.predict(NEW - step, columns)
    np.testing.assert_allclose(gradient[:, 1], change.sum(axis=1) / 2e-2, atol=1e-4)
    assert value.dtype == np.float32 and not jax.config.jax_enable_x64
