"""What can be known of a term without a solver: its range and its known bits."""
