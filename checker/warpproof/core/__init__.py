"""What every layer shares: obligations, results, errors and options."""
