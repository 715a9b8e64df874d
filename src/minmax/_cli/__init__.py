"""The subcommands of `python -m minmax`."""
