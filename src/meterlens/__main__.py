"""`python -m meterlens`, for machines where the command is not on the path."""

from meterlens.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
