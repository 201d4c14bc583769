"""Pictures of a result's own data. Their text is HTML, which wraps on a phone where that of an SVG would shrink."""

from collections.abc import Iterator

from warpproof.core.results import Result
from warpproof.reports.explain import thread_noun
from warpproof.reports.pictures.bits import bit_picture
from warpproof.reports.pictures.elements import Picture
from warpproof.reports.pictures.lanes import lane_grid
from warpproof.reports.pictures.launch import launch_pictures
from warpproof.reports.pictures.routes import route_pictures
from warpproof.reports.text import side_labels

__all__ = ["Picture", "pictures"]


def pictures(result: Result) -> Iterator[Picture]:
    example = result.counterexample
    if example is not None:
        if example.launch is not None:
            yield from launch_pictures(example.launch)
        yield from bit_picture(example, side_labels(result))
        yield from lane_grid(example, thread_noun(result), side_labels(result))
    yield from route_pictures(result)
