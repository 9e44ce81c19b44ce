# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Reads Cargo's JSON messages, and prints each test program's folder, name and path."""

import json
import sys
from pathlib import Path

for line in sys.stdin:
    message = json.loads(line)
    if message.get("executable") and message["target"]["kind"] == ["test"]:
        folder = Path(message["manifest_path"]).parent.name
        print(folder, message["target"]["name"], message["executable"], sep="\t")
