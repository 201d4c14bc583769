"""Finding claims and getting them decided: in this process, in workers, or on a cluster."""
