"""What can be known of floats without their bits: ranges with NaN and infinity, and bounds on rounding errors."""
