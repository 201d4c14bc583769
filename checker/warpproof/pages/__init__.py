"""Generators of the manual's pages on the catalogue. They trace and prove, which a report does not."""
