# SPDX-License-Identifier: GPL-2.0 OR MIT
"""One file for each command. Its docstring is its --help, and `main` takes its arguments."""

import argparse


def parser(name: str, description: str | None) -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    return argparse.ArgumentParser(
        name, description=description, formatter_class=layout, allow_abbrev=False
    )
