"""Users' files, frames and databases, read into the canonical data with every problem named."""
