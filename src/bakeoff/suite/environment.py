"""The `.env` file, in the current folder or the nearest parent that has one."""

import io
from pathlib import Path

from bakeoff.suite.textfile import UserFile
from bakeoff.support import privacy


def load_environment() -> None:
    """Load `.env` into `os.environ`, where a user's functions see it too. What is set stays."""
    files = (folder / ".env" for folder in (Path.cwd(), *Path.cwd().parents))
    if path := next((file for file in files if file.is_file()), None):
        from dotenv import load_dotenv

        load_dotenv(stream=io.StringIO(UserFile(path).text()))
    privacy.remember_environment_keys()
