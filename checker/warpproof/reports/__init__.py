"""Results as people and other programs read them: the terminal, JSON, HTML, JUnit, SARIF and Markdown."""

from warpproof.core.coverage import Coverage, CoveredFunction, FoundByReading

__all__ = ["Coverage", "CoveredFunction", "FoundByReading"]
