from .compiled.buffers import buffer as buffer
from .compiled.functions import cuda_function as cuda_function
from .compiled.kernels import kernel as kernel
from .core.errors import UsageError as UsageError
from .core.results import Finding as Finding
from .core.results import Result as Result
from .core.results import Verdict as Verdict
from .frontends.python.claim import Claim as Claim
from .frontends.python.claim import claim as claim
from .frontends.python.induction import invariant as invariant
from .frontends.python.lemmas import use as use
from .frontends.python.tracer import arbitrary as arbitrary
from .frontends.python.tracer import assume as assume
from .frontends.python.tracer import check as check
from .run.api import prove as prove

__version__: str
