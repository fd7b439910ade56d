"""Files, frames and databases as sheets of cells, before any header is understood."""
