"""Runs the anycl program on a case."""

import json
import os
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from cases import Case, error


@dataclass
class Program:
    path: str
    # The seconds after which a run is stopped.
    limit: float

    def report(self, *arguments: str, variables: Mapping[str, str] = {}) -> Any:
        done = subprocess.run(
            [self.path, *arguments, "--json"],
            env={**os.environ, **variables},
            capture_output=True,
            text=True,
            timeout=self.limit,
            check=False,
        )
        if done.returncode:
            raise RuntimeError(f"status {done.returncode}: {done.stderr.strip()}")
        return json.loads(done.stdout)

    def device(self) -> Any:
        return next(device for device in self.report("devices")["devices"] if device["chosen"])

    def run(
        self, command: list[str], case: Case, element: str, variables: Mapping[str, str] = {}
    ) -> Any:
        """Returns the command's report, to which the `error` of its outputs is added."""
        arguments = [*command, str(case.model), *(["--type=f16"] if element == "f16" else [])]
        arguments += [f"--input={name}={file}" for name, file in case.input_files().items()]
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, f"{index}.npy") for index in range(len(case.output_files()))]
            arguments += [f"--output={file}" for file in files]
            report = self.report(*arguments, variables=variables)
            return report | {"error": error([np.load(file) for file in files], case.outputs())}
