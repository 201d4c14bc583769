"""The prover. Other layers use these names, and the modules `counterexamples` and `sampling`.

`steps` holds the ways to attack a goal, `schedule` orders them, `driver` runs them, and `verdicts` judges the outcome.
"""

from warpproof.prover.questions import Questions, feasible
from warpproof.prover.verdicts.decide import decide
from warpproof.prover.verdicts.failures import Failures, is_real
from warpproof.prover.verdicts.stops import stopped_result

__all__ = ["Failures", "Questions", "decide", "feasible", "is_real", "stopped_result"]
