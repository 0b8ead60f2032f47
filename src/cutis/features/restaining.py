"""The same tissue as another laboratory might have stained and scanned it."""

import numpy as np

DYES = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
"""Optical densities of haematoxylin, eosin and DAB in R, G and B (Ruifrok and Johnston, 2001)."""
STRENGTH, HUE, LIGHT = 0.4, 0.1, 0.06


def restain(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each dye gets another strength and hue, and the lamp another colour."""
    strengths = np.exp(rng.uniform(-STRENGTH, STRENGTH, (3, 1)))
    mixing = np.linalg.solve(DYES, strengths * (DYES + rng.uniform(-HUE, HUE, (3, 3))))
    density = -np.log((pixels + 1.0) / 256) @ mixing + rng.uniform(-LIGHT / 2, LIGHT, 3)
    return np.clip(256 * np.exp(-density) - 0.5, 0, 255).astype(np.uint8)
