"""The default method: weigh each position's errors against the signatures of known faults."""
