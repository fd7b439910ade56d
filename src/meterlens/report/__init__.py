"""A run as a page, a workbook, tables and a summary, in either language."""
