import doctest
from pathlib import Path


def test_the_examples_of_the_portability_page_run():
    failed, attempted = doctest.testfile(str(Path(__file__).parents[3] / "docs/portability.md"), module_relative=False)
    assert (failed, attempted > 0) == (0, True)
