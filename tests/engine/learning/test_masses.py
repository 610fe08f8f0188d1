import numpy as np
import pytest
from scipy.special import expit

from engine.belief import Frame, Mass, Masses
from engine.learning.layout import FINAL, SOURCES, Shape
from engine.learning.masses import describe, learned_masses


@pytest.mark.parametrize("classes", [2, 4, 8])
def test_the_learned_mass_turns_betp_into_the_models_probability(classes):
    random, frame = np.random.default_rng(classes), Frame("ABCDEFGH"[:classes])
    shape, given = Shape(classes, harmful=frame.whole // 3, fields=0), []
    for _ in range(30):
        sets, values = random.choice(frame.whole, 3, replace=False), random.dirichlet([1] * 4)[:3]
        given.append(Mass.from_masks(frame, zip(sets.tolist(), values.tolist(), strict=True)))
    (_, odds, _), chances = describe(
        shape, shape.blank(30).ids, Masses.vacuous(30), Masses.of(given)
    )
    odds[:, FINAL] = random.normal(0, 3, 30)
    learned = learned_masses(shape, chances, odds, np.zeros((30, classes), np.float32))

    def risk(mass):
        return sum(p for bit, p in enumerate(mass.betp().values()) if shape.harmful >> bit & 1)

    assert [*map(risk, given)] == pytest.approx(expit(odds[:, SOURCES]), rel=1e-5)
    final = [mass & learned.row(frame, row) for row, mass in enumerate(given)]
    assert [*map(risk, final)] == pytest.approx(expit(odds[:, FINAL]), rel=1e-5)
