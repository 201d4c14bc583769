"""The prover. Other layers use these names, and the modules `counterexamples` and `sampling`.

`steps` holds the ways to attack a goal, `schedule` orders them, `driver` runs them, and `verdicts` judges the outcome.
"""

from warpproof.prover.driver import Driver
from warpproof.prover.questions import Questions, feasible
from warpproof.prover.verdicts.decide import decide
from warpproof.prover.verdicts.failures import Failures, is_real
from warpproof.prover.verdicts.same_input import failure_at_input
from warpproof.prover.verdicts.stops import stopped_result

__all__ = ["Driver", "Failures", "Questions", "decide", "failure_at_input", "feasible", "is_real", "stopped_result"]
