"""A weighted sum of Gaussian-process learners, each one Newton step from the anchor's mode."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.learn.bags.stack import BagStack
from cutis.learn.calibration import sigmoid
from cutis.learn.sparse_miml.anchor import (
    INTERCEPT_VARIANCE,
    RegionKernel,
    eigenpairs,
    prior_precision,
)
from cutis.learn.sparse_miml.relevance_vectors import Relevance
from cutis.storage.archive import Stored

RELATIVE_RESIDUAL = 1e-3
ROUNDS = 200


@dataclass(frozen=True, eq=False)
class Moderation(Stored, kind="Moderation"):
    """The factor 1/√(1 + πv/8), v = ψᵀΣψ, that pulls an uncertain logit towards zero."""

    mode: np.ndarray
    """(terms, features)"""
    covariance: np.ndarray
    """(terms, features, features): Σ = (H + P)⁻¹ under the anchor's prior."""

    def __call__(self, bags: BagStack) -> np.ndarray:
        """The factors, as (bags, terms)."""
        _, shares = bags.soft_maximum(self.mode)
        slopes = map(bags.sums, shares.T)
        variance = [np.vecdot(s @ c, s) for s, c in zip(slopes, self.covariance, strict=True)]
        return (1 + np.pi / 8 * np.maximum(np.transpose(variance), 0)) ** -0.5


@dataclass(frozen=True, eq=False)
class Laplace:
    """The log likelihood to second order at the mode w⁰.

    With ψ_jt = Σ_i softmax_i(f_it) φ(x_i), the curvature is H_t = Σ_j p(1 - p) ψψᵀ and the
    gradient r_t = Σ_j (y - p) ψ, over the bags j whose label t is known.
    """

    mode: np.ndarray
    curvature: np.ndarray
    gradient: np.ndarray

    @classmethod
    def at(cls, mode: np.ndarray, bags: BagStack, y: np.ndarray) -> Self:
        logits, shares = bags.soft_maximum(mode)
        p = sigmoid(logits)
        spread, errors = np.sqrt(p * (1 - p)) * ~np.isnan(y), np.nan_to_num(y - p)
        curvature, gradient = [], []
        for term in range(len(mode)):
            slopes = bags.sums(shares[:, term])
            gradient.append(errors[:, term].astype(slopes.dtype) @ slopes)
            slopes *= spread[:, term, None]
            curvature.append(slopes.T @ slopes)
        return cls(mode, np.array(curvature, dtype=float), np.array(gradient, dtype=float))

    def moderation(self, tau: float) -> Moderation:
        precision = self.curvature + np.diag(prior_precision(tau, self.mode.shape[1]))
        return Moderation(self.mode, np.linalg.inv(precision).astype(np.float32))

    def newton_steps(self, covariances: np.ndarray) -> np.ndarray:
        """Step from the mode to each learner's weights, as (learners, terms, features).

        For each term covariance K_q, w solves (H + P_q)w = Hw⁰ + r.

        P_q is K_q⁻¹ ⊗ I, but the same for every learner on the intercepts, which are therefore
        eliminated first. The rest is solved in each term's eigenvectors, where the block
        preconditioner is diagonal.
        """
        target = np.vecdot(self.curvature, self.mode[:, None]) + self.gradient
        cross = self.curvature[:, -1, :-1]
        corner = self.curvature[:, -1, -1:] + 1 / INTERCEPT_VARIANCE
        reduced = self.curvature[:, :-1, :-1] - cross[:, :, None] * (cross / corner)[:, None]
        spectra, axes = map(np.array, zip(*map(eigenpairs, reduced), strict=True))
        right = np.einsum("tf,tfa->ta", target[:, :-1] - cross * target[:, -1:] / corner, axes)
        parts = (spectra, axes, np.linalg.inv(covariances), right)
        weights = _conjugate_gradients(*(part.astype(np.float32) for part in parts))
        intercepts = (target[:, -1] - np.vecdot(weights, cross)) / corner[:, 0]
        return np.concatenate([weights, intercepts[..., None]], axis=2, dtype=np.float32)


def _conjugate_gradients(
    spectra: np.ndarray, axes: np.ndarray, precisions: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """Solve (blockdiag(U_t Λ_t U_tᵀ) + precisions[q] ⊗ I) w_q = U right, for every q at once."""

    def turn(vectors: np.ndarray, by: np.ndarray) -> np.ndarray:
        return (vectors.swapaxes(0, 1) @ by).swapaxes(0, 1)

    def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.einsum("qtf,qtf->q", a, b)[:, None, None] + np.float32(1e-30)

    diagonal = spectra + precisions.diagonal(axis1=1, axis2=2)[..., None]
    solution, residual = np.zeros_like(diagonal), np.tile(right, (len(precisions), 1, 1))
    direction = residual / diagonal
    size = dot(residual, direction)
    enough = RELATIVE_RESIDUAL**2 * size + 1e-20
    for _ in range(ROUNDS):
        if np.all(size <= enough):
            break
        image = spectra * direction + turn(precisions @ turn(direction, axes.mT), axes)
        length = size / dot(direction, image)
        solution += length * direction
        residual -= length * image
        preconditioned = residual / diagonal
        previous, size = size, dot(residual, preconditioned)
        direction = preconditioned + size / previous * direction
    return turn(solution, axes.mT)


def moderated_logits(bags: BagStack, learners: np.ndarray, moderation: Moderation) -> np.ndarray:
    """Score bags as (bags, terms, learners), with weights (learners, terms, features)."""
    count, terms, features = learners.shape
    weights = learners.swapaxes(0, 1).reshape(-1, features)
    logits = np.concatenate([block.soft_maximum(weights)[0] for _, block in bags.blocks()])
    return logits.reshape(len(bags), terms, count) * moderation(bags)[..., None]


@dataclass(frozen=True, eq=False)
class GpEnsemble(Stored, kind="GpEnsemble"):
    """The surviving learners and their weights, which together score a bag."""

    kernel: RegionKernel
    learners: np.ndarray
    """(learners, terms, features)"""
    moderation: Moderation
    relevance: Relevance

    @classmethod
    def of_anchor(cls, kernel: RegionKernel, moderation: Moderation) -> Self:
        alone = Relevance(np.zeros(1, int), np.ones(1), np.zeros(len(moderation.mode)))
        return cls(kernel, moderation.mode[None], moderation, alone)

    def scores(self, bag: np.ndarray) -> np.ndarray:
        features = self.kernel(BagStack.of([bag]))
        return self.relevance(moderated_logits(features, self.learners, self.moderation)[0])

    def evidence(self, bag: np.ndarray) -> np.ndarray:
        """The ensemble-weighted region scores, on the scale of the bag's log odds."""
        features = self.kernel(BagStack.of([bag]))
        scores = features.instances @ np.tensordot(self.relevance.weights, self.learners, 1).T
        return scores * self.moderation(features) + self.relevance.intercepts
