"""Results as people and other programs read them: the terminal, JSON, HTML, JUnit, SARIF and Markdown."""
