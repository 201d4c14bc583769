"""Each claim in a file of cases has its verdict above it, as `// VERDICT` or `// VERDICT: part of the message`.

A refutation names its cause too, as in `// refuted, bounds: null`.
"""

import re
from functools import cache

from warpproof.compiled.tasks import load_tasks
from warpproof.core.options import Options
from warpproof.run.job import run_task

tasks = cache(load_tasks)


def cases(file):
    return re.findall(r"// (\w+)(?:, (\w+))?(?:: (.*))?\nWP_CLAIM\w*\((\w+)", file.read_text())


def check(file, options, verdict, cause, message, name):
    """Gives the result of each member of the claim."""
    members = [task for task in tasks(file, options) if task.draft.name.partition("[")[0] == name]
    assert members
    results = [run_task(task, Options(timeout=120, compile=options)) for task in members]
    for result in results:
        said = result.counterexample.message if result.counterexample else result.message
        assert (result.verdict, message in said) == (verdict, True), said
        assert (result.counterexample.cause if result.counterexample else "") == cause, said
    return results
